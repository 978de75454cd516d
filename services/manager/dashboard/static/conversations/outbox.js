// What the user has typed and sent. It lives outside the view, so that a look at another one loses nothing.

import { api, ApiError, path, request } from "../core/api.js";
import { store } from "../core/store.js";
import { toast } from "../ui/index.js";

const KEY = "homecrew-unsent";

/** By thread: the composer's `text`, `to` and `performative`, and the `error` of its last attempt. */
export const forms = store(new Map(JSON.parse(sessionStorage.getItem(KEY))));
// A reload loses nothing either.
addEventListener("pagehide", () => {
  const unsent = [...forms.get()].filter(([, form]) => form.text).map(([id, { error, ...form }]) => [id, form]);
  sessionStorage.setItem(KEY, JSON.stringify(unsent));
});

/** Messages on their way: { message, after, stop }. `after` is the thread's last event before it. */
export const outbox = store([]);

export function setForm(threadId, changes) {
  forms.set(new Map(forms.get()).set(threadId, { ...forms.get().get(threadId), ...changes }));
}

/** The ways to send. Each throws only if the manager has not taken the message. */
const WAYS = {
  async message(message, signal) {
    // A stream begins once the message is stored. Leaving it would abandon the reply, so it is read to its end.
    const response = await request("POST", "/message?summary=false&stream=true", { body: message, signal });
    await response.text().catch(() => signal.aborted || toast("The manager went away before the reply was finished.", "bad"));
  },
  discussion: ({ content, threadId }, signal) => api.post("/discussions?wait=false", { topic: content, threadId }, { signal }),
  remark: ({ content, threadId }, signal) => api.post(path`/threads/${threadId}/remarks`, { content }, { signal }),
};

/** Sends by one of the ways above. A text that is not taken goes back into the composer. */
export async function send(way, message, after = 0) {
  const stop = new AbortController();
  const entry = { message, after, stop: () => stop.abort() };
  const giveBack = (error) => {
    const typedSince = forms.get().get(message.threadId)?.text;
    setForm(message.threadId, { text: [message.content, typedSince].filter(Boolean).join("\n\n"), error });
  };
  outbox.set([...outbox.get(), entry]);
  try {
    await WAYS[way](message, stop.signal);
  } catch (error) {
    giveBack(error instanceof ApiError ? error : undefined);
  } finally {
    outbox.set(outbox.get().filter((other) => other !== entry));
  }
}

addEventListener("beforeunload", (event) => {
  if (outbox.get().length) event.preventDefault();
});
