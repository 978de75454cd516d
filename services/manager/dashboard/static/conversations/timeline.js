// A thread from top to bottom: what is on record, then what is still on its way.

import { live } from "../core/events.js";
import { count } from "../core/format.js";
import { classes, html, useMemo } from "../core/preact.js";
import { link } from "../core/router.js";
import { useStore } from "../core/store.js";
import { useTeam } from "../core/team.js";
import { Advice, Button, Empty } from "../ui/index.js";
import { Draft, Message } from "./message.js";
import { forms, outbox, send } from "./outbox.js";

const ABANDONED = "The reply was abandoned.";
const ENDINGS = {
  decision: "The discussion ended with a decision.",
  repetition: "The discussion ended, since it had begun to repeat itself.",
  limit: "The discussion ended after its last turn.",
  stopped: "The discussion was stopped.",
  failure: "The discussion broke off.",
};

/** For each kind of event that is not a message: its words, and their tone. */
const NOTES = {
  failure: ({ error }, name) => (error === ABANDONED ? [`${name} was interrupted.`] : [`${name} did not answer. ${error}`, "warn"]),
  warning: (data, name) => [`${name} has strike ${data.warningCount} of ${data.maxWarnings}.`, "bad"],
  shutdown: (data, name) => [`${name} is shut down.`, "bad"],
  overturned: () => ["A flag was overturned."],
  summary: (data) => [`In short: ${data.text}`],
  recap: (data) => [`The agents now see a summary in place of the first ${count(data.messages, "message")}.`],
  discussion: (data) => [[ENDINGS[data.ending], data.text].filter(Boolean).join(" "), data.text && "warn"],
  build: (data) => [data.text],
};

/** The events that a reader wants: no stage directions, and of a message that was sent again only the last word. */
export function entriesOf(events) {
  const isShown = ({ kind, message }) => (message ? !(message.cue && message.from === "manager") : kind in NOTES);
  return [...new Map(events.filter(isShown).map((event) => [event.message?.id ?? event.id, event])).values()];
}

function Note({ event, unanswered }) {
  const { kind, data, threadId } = event;
  const [text, tone] = NOTES[kind](data, useTeam().nameOf(data.agent ?? ""));
  return html`<div class=${classes("note", tone)}>
    ${kind === "build" && html`<a href=${link(["builds", threadId])}>Build</a>`}
    <p><${Advice} text=${text} /></p>
    ${unanswered && html`<${Button} small onClick=${() => void send("message", unanswered)}>Try again<//>`}
  </div>`;
}

/** The user's own message that a failed one was, or that it passed on to one of the team. */
function askedByUser(events, messageId) {
  if (events.some((event) => event.kind === "build")) return undefined;
  const find = (id) => events.find((event) => id && event.message?.id === id)?.message;
  const failed = find(messageId);
  return [failed, find(failed?.inReplyTo)].find((message) => message?.from === "user");
}

export function Timeline({ threadId, events, entries, onOpen }) {
  const now = useStore(live);
  const drafts = now.drafts.filter((draft) => draft.threadId === threadId);
  const sending = useStore(outbox).filter(({ message }) => message.threadId === threadId);
  const isQuiet = !sending.length && !drafts.length && !now.discussions.includes(threadId);

  const stored = useMemo(() => {
    const last = entries.at(-1);
    const unanswered = isQuiet && last?.kind === "failure" && askedByUser(events, last.data.messageId);
    return entries.map((event) =>
      event.message
        ? html`<${Message} key=${event.message.id} message=${event.message} verdict=${event.data} onOpen=${onOpen} />`
        : html`<${Note} key=${event.id} event=${event} unanswered=${event === last && unanswered} />`,
    );
  }, [entries, isQuiet]);

  const isStored = ({ message: sent, after }) =>
    entries.some(({ id, message }) => message?.id === sent.id || (id > after && message?.from === "user" && message.content === sent.content));
  const isAnswered = (draft) => entries.some(({ message }) => message?.inReplyTo === draft.inReplyTo && message.from === draft.from);
  const coming = [
    ...drafts.filter((draft) => !isAnswered(draft)).map((draft) => html`<${Draft} key=${draft.inReplyTo} draft=${draft} />`),
    ...sending.filter((entry) => !isStored(entry)).map(({ message }) => html`<${Message} key=${message.id} message=${message} isPending />`),
  ];
  if (!stored.length && !coming.length) {
    return !forms.get().has(threadId) && html`<${Empty} icon="conversations" title="Nothing is in this thread">It may have been deleted.<//>`;
  }
  return html`<div class="timeline" role="log">${stored}</div><div class="timeline">${coming}</div>`;
}
