// What the user has typed and sent. It lives outside the view, so that a look at another one loses nothing.

import { api, ApiError, path, request } from "../core/api.js";
import { store } from "../core/store.js";
import { toast } from "../ui/index.js";

const KEY = "homecrew-unsent";
const left = JSON.parse(sessionStorage.getItem(KEY)) ?? {};
// A tab that is duplicated must not send them as well.
sessionStorage.removeItem(KEY);

/** By thread: the composer's `text`, `to` and `performative`, the message that it `edits`, and its last `error`. */
export const forms = store(new Map(left.forms ?? []));

/** Messages on their way: { way, message, after, stop }. `after` is the thread's last event before it. */
export const outbox = store([]);

// A reload loses nothing either.
addEventListener("pagehide", () => {
  const unsent = [...forms.get()].filter(([, form]) => form.text).map(([id, { error, ...form }]) => [id, form]);
  // The manager goes on with a discussion by itself.
  const waiting = outbox.get().filter(({ way }) => way !== "discussion");
  sessionStorage.setItem(KEY, JSON.stringify({ forms: unsent, waiting }));
});

export function setForm(threadId, changes) {
  forms.set(new Map(forms.get()).set(threadId, { ...forms.get().get(threadId), ...changes }));
}

// A stream begins once the message is stored. Leaving it would abandon the reply, so it is read to its end.
async function streamed(address, body, signal) {
  const response = await request("POST", address, { body, signal });
  await response.text().catch(() => signal.aborted || toast("The manager went away before the reply was finished.", "bad"));
}

/** The ways to send. Each throws only if the manager has not taken the message. */
const WAYS = {
  message: (message, signal) => streamed("/message?summary=false&stream=true", message, signal),
  edit: ({ edits, id, content }, signal) => streamed(path`/messages/${edits}/edit?stream=true`, { id, content }, signal),
  retry: ({ id }, signal) => streamed(path`/messages/${id}/retry?stream=true`, undefined, signal),
  discussion: ({ content, threadId }, signal) => api.post("/discussions?wait=false", { topic: content, threadId }, { signal }),
  remark: ({ id, content, threadId }, signal) => api.post(path`/threads/${threadId}/remarks`, { id, content }, { signal }),
};

/** Sends by one of the ways above. A text that is not taken goes back into the composer. */
export async function send(way, message, after = 0) {
  const stop = new AbortController();
  const entry = { way, message, after, stop: () => stop.abort() };
  const giveBack = (error) => {
    const typedSince = forms.get().get(message.threadId)?.text;
    const text = [message.content, typedSince].filter(Boolean).join("\n\n");
    setForm(message.threadId, { text, error, ...(!typedSince && { edits: message.edits }) });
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

/** Delivers a stored message again, or has a reply written anew. */
export function retry(threadId, id) {
  setForm(threadId, { error: undefined });
  send("retry", { id, threadId });
}

// Each has its id, so the manager takes it once, however far it had come before the reload.
for (const { way, message, after } of left.waiting ?? []) send(way, message, after);

addEventListener("beforeunload", (event) => {
  if (outbox.get().length) event.preventDefault();
});
