// A thread from top to bottom: what is on record, then what is still on its way.

import { live } from "../core/events.js";
import { html, useMemo } from "../core/preact.js";
import { useStore } from "../core/store.js";
import { useTeam } from "../core/team.js";
import { Empty } from "../ui/index.js";
import { Draft, Message } from "./message.js";
import { isNote, Note } from "./note.js";
import { offersOf } from "./offers.js";
import { forms, outbox } from "./outbox.js";

/** The ids of the events that an edit or another reply has replaced. */
function replacedIn(events) {
  const ids = new Set();
  events.forEach(({ kind, data }, end) => {
    if (kind !== "replaced") return;
    const start = events.findIndex((event) => event.message?.id === data.messageId);
    for (const event of events.slice(Math.max(start, 0), end)) ids.add(event.id);
  });
  return ids;
}

/** The events that a reader wants: no stage directions, and of a message that was sent again only the last word. */
export function entriesOf(events) {
  const replaced = replacedIn(events);
  const isShown = (event) => isNote(event) || (event.message && !(event.message.cue && event.message.from === "manager"));
  const entries = events.filter(isShown).map((event) => (replaced.has(event.id) ? { ...event, isReplaced: true } : event));
  return [...new Map(entries.map((event) => [event.message?.id ?? event.id, event])).values()];
}

/** Each run of replaced entries is folded away. */
function folded(entries, show) {
  const runs = [];
  for (const entry of entries) {
    if (entry.isReplaced && runs.at(-1)?.[0].isReplaced) runs.at(-1).push(entry);
    else runs.push([entry]);
  }
  return runs.map((run) =>
    run[0].isReplaced ? html`<details key=${run[0].id} class="replaced"><summary>An earlier version</summary>${run.map(show)}</details>` : show(run[0]),
  );
}

export function Timeline({ threadId, events, entries, search, onOpen }) {
  const [now, { status, member }] = [useStore(live), useTeam()];
  const drafts = now.drafts.filter((draft) => draft.threadId === threadId);
  const sending = useStore(outbox).filter(({ message }) => message.threadId === threadId);
  const isQuiet = !sending.length && !drafts.length && !now.discussions.includes(threadId);

  const stored = useMemo(() => {
    const offers = isQuiet ? offersOf(threadId, events, entries, member) : new Map();
    return folded(entries, (event) =>
      isNote(event)
        ? html`<${Note} key=${event.id} event=${event} offers=${offers.get(event.id)} />`
        : html`<${Message} key=${event.message.id} message=${event.message} verdict=${event.data} offers=${offers.get(event.id)} search=${search} onOpen=${onOpen} />`,
    );
  }, [entries, isQuiet, search, Boolean(status)]);

  const isStored = ({ message: sent, after }) =>
    !sent.content ||
    entries.some(({ id, message }) => message?.id === sent.id || (id > after && message?.from === "user" && message.content === sent.content));
  const isAnswered = (draft) => entries.some(({ message, isReplaced }) => !isReplaced && message?.inReplyTo === draft.inReplyTo && message.from === draft.from);
  const coming = [
    ...drafts.filter((draft) => !isAnswered(draft)).map((draft) => html`<${Draft} key=${draft.inReplyTo} draft=${draft} />`),
    ...sending.filter((entry) => !isStored(entry)).map(({ message }) => html`<${Message} key=${message.id} message=${message} isPending />`),
  ];
  if (!stored.length && !coming.length) {
    return !forms.get().has(threadId) && html`<${Empty} icon="conversations" title="Nothing is in this thread">It may have been deleted.<//>`;
  }
  return html`<div class="timeline" role="log">${stored}</div><div class="timeline">${coming}</div>`;
}
