// One thread: its heading and tools, what was said in it, and the composer.

import { api, path } from "../core/api.js";
import { useThreadLog } from "../core/log.js";
import { html, useLayoutEffect, useMemo, useRef, useState } from "../core/preact.js";
import { go, link, setParams } from "../core/router.js";
import { useStore } from "../core/store.js";
import { Button, confirm, Dialog, ErrorState, Tabs, toast } from "../ui/index.js";
import { useAnchor } from "./anchor.js";
import { Composer } from "./composer.js";
import { Details } from "./details.js";
import { Flow } from "./flow.js";
import { listed } from "./list.js";
import { isNote } from "./note.js";
import { forms, send } from "./outbox.js";
import { bringIntoSight, lightUp } from "./search.js";
import { entriesOf, Timeline } from "./timeline.js";

const PAGE = 30;
const MOST_SEARCHED = 1000;
const TABS = [
  { id: "messages", label: "Messages" },
  { id: "flow", label: "Flow" },
];

function Tools({ id, isEmpty }) {
  const [isExporting, setExporting] = useState(false);
  const save = (format, ending) => async () => {
    setExporting(false);
    await api.download(path`/threads/${id}/export?format=${format}`, `thread-${id}.${ending}`);
  };
  async function remove() {
    const text = "Its messages, prompts and recordings are erased for good. If it is a build's, the project's files stay.";
    if (!(await confirm({ title: "Delete this thread?", text, action: "Delete", danger: true }))) return;
    await api.delete(path`/threads/${id}`);
    toast("The thread is deleted.");
    go(link(["conversations"]), { replace: true });
  }
  const tool = (icon, label, onClick) => html`<${Button} kind="quiet" icon=${icon} label=${label} disabled=${isEmpty} onClick=${onClick} />`;
  return html`<div class="tools">
    <${Button} kind="quiet" icon="summary" class="sum-up" disabled=${isEmpty} onClick=${() => api.post(path`/threads/${id}/summary`)}>Sum up<//>
    ${tool("download", "Export", () => setExporting(true))}${tool("trash", "Delete", remove)}
    ${isExporting &&
    html`<${Dialog} title="Export this thread" onClose=${() => setExporting(false)}>
      <p class="muted">Markdown is for reading. JSON has every field, and the Overseer's directions too.</p>
      <div class="row end">
        <${Button} onClick=${save("json", "json")}>JSON<//>
        <${Button} kind="primary" onClick=${save("markdown", "md")} autofocus>Markdown<//>
      </div>
    <//>`}
  </div>`;
}

export function Thread({ id, params }) {
  const log = useThreadLog(id, PAGE);
  const [scroller, [isBehind, setBehind]] = [useRef(), useState(false)];
  const entries = useMemo(() => entriesOf(log.events), [log.events]);
  const messages = entries.filter((event) => !isNote(event) && !event.isReplaced).map((event) => event.message);
  const title = useStore(listed).find((thread) => thread.id === id)?.title || (!log.hasEarlier && messages[0]?.content.slice(0, 200));
  const lastId = log.events.at(-1)?.id;

  useAnchor(scroller);
  const toEnd = () => scroller.current.scrollTo(0, 0);
  useLayoutEffect(() => {
    if (!isBehind && log.events.length > 10 * PAGE) log.keepLatest(7 * PAGE);
  }, [lastId]);
  // A thread that was opened from a search goes back as far as its words.
  const sought = useRef(params.q);
  useLayoutEffect(() => void (sought.current = params.q), [params.q]);
  useLayoutEffect(() => {
    if (log.loading) return;
    const found = lightUp(scroller.current, params.q ?? "");
    if (sought.current && found) bringIntoSight(scroller.current, found);
    if (sought.current && !found && log.hasEarlier && log.events.length < MOST_SEARCHED) log.loadEarlier();
    else sought.current = null;
  }, [log.loading, params.q, log.events[0]?.id]);

  function onSend(way, message) {
    send(way, { ...message, threadId: id }, lastId);
    toEnd();
  }
  const open = (messageId) => setParams({ message: messageId });
  return html`<section class="thread" aria-label="Thread">
    <header>
      <${Button} class="back" kind="quiet" icon="back" label="Threads" href=${link(["conversations"], { q: params.q })} />
      <h1 class="clip">${title || "Conversation"}</h1>
      <${Tabs} label="Show" tabs=${TABS} value=${params.tab} onChange=${(tab) => setParams({ tab })} />
      <${Tools} id=${id} isEmpty=${!entries.length} />
    </header>
    <div class="scroller" ref=${scroller} tabindex="0" onScroll=${(event) => setBehind(event.target.scrollTop < -300)}>
      <div>
        ${log.error && html`<${ErrorState} error=${log.error} retry=${log.reload} />`}
        ${log.hasEarlier && html`<${Button} small class="earlier" onClick=${log.loadEarlier}>Show earlier messages<//>`}
        ${params.tab === "flow"
          ? html`<${Flow} messages=${messages} onOpen=${open} />`
          : !log.loading && html`<${Timeline} threadId=${id} events=${log.events} entries=${entries} search=${params.q} onOpen=${open} />`}
      </div>
    </div>
    <footer>
      ${isBehind && html`<${Button} class="to-end" icon="down" label="Go to the latest message" onClick=${toEnd} />`}
      <${Composer} threadId=${id} to=${messages.findLast((one) => one.from === "user")?.to} focus=${forms.get().has(id) && !params.q} onSend=${onSend} />
    </footer>
    ${params.message && html`<${Details} id=${params.message} onClose=${() => open(undefined)} />`}
  </section>`;
}
