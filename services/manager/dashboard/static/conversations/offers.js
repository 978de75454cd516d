// What the user can do about each entry of a thread in which nothing is going on.

import { api } from "../core/api.js";
import { html } from "../core/preact.js";
import { Button, confirm } from "../ui/index.js";
import { forms, retry, setForm } from "./outbox.js";

const BROKEN_OFF = ["failure", "stopped"];

async function edit({ threadId, id, content }) {
  const text = "The message takes the place of what you have typed and not sent.";
  if (forms.get().get(threadId)?.text && !(await confirm({ title: "Replace your text?", text, action: "Replace" }))) return;
  setForm(threadId, { text: content, edits: id, error: undefined });
  document.querySelector(".composer textarea").focus();
}

/** A discussion that a manager's crash cut short has no ending at all. */
function isUnfinished(standing) {
  const last = standing.findLast(({ kind, message }) => kind === "discussion" || (message?.from === "user" && message.metadata?.topic));
  return Boolean(last) && (last.kind !== "discussion" || BROKEN_OFF.includes(last.data.ending));
}

/** By event id, a list of { label, icon, act }. */
export function offersOf(threadId, events, entries, member) {
  const offers = new Map();
  if (events.some((event) => event.kind === "build")) return offers;
  const offer = (entry, one) => offers.set(entry.id, [...(offers.get(entry.id) ?? []), one]);
  const standing = entries.filter((entry) => !entry.isReplaced);
  const answered = new Set(standing.map(({ message }) => message?.inReplyTo));
  const failures = new Map(standing.filter(({ kind }) => kind === "failure").map((entry) => [entry.data.messageId, entry]));
  const [last, goesOn] = [standing.at(-1), isUnfinished(standing)];

  for (const [messageId, entry] of failures) {
    const isClosingFailure = goesOn && last.kind === "discussion" && entry === standing.at(-2);
    if (!answered.has(messageId) && !isClosingFailure) offer(entry, { label: "Try again", act: () => retry(threadId, messageId) });
  }
  for (const entry of standing) {
    const { message, data } = entry;
    const isOwn = message && !member(message.from) && !data.flagged && !message.metadata?.topic && !message.metadata?.remark;
    if (isOwn) offer(entry, { label: "Edit", icon: "edit", act: () => edit(message) });
  }
  const said = standing.findLast((entry) => entry.message && !entry.message.cue);
  const { notice, model } = said?.message.metadata ?? {};
  const again = () => retry(threadId, said.message.id);
  if (notice && notice !== "refused") offer(said, { label: "Try again", act: again });
  else if (model && member(said.message.from)) offer(said, { label: "Regenerate", icon: "refresh", act: again });
  // No failure was stored if the manager itself went down.
  else if (said && said === last && !goesOn && !notice && !said.data.flagged && !said.message.metadata?.remark) offer(said, { label: "Try again", act: again });
  if (goesOn) offer(last, { label: "Continue the discussion", act: () => api.post("/discussions?wait=false", { threadId }) });
  return offers;
}

/** Those with an icon belong in a message's heading, and the others under its text. */
export const Offers = ({ offers = [], icons = false }) =>
  offers
    .filter(({ icon }) => Boolean(icon) === icons)
    .map(({ label, icon, act }) =>
      icon ? html`<${Button} key=${label} kind="quiet" small icon=${icon} label=${label} onClick=${act} />` : html`<${Button} key=${label} small onClick=${act}>${label}<//>`,
    );
