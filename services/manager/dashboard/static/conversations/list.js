import { query } from "../core/api.js";
import { changesThreads, live } from "../core/events.js";
import { html, useEffect, useRef, useState } from "../core/preact.js";
import { useResource } from "../core/resource.js";
import { link, setParams } from "../core/router.js";
import { store, useStore } from "../core/store.js";
import { Badge, Button, Empty, Icon, Loaded, Time } from "../ui/index.js";
import { Marked, wordsOf } from "./search.js";

const PAGE = 50;
// Just longer than the gap between the repeats of a held key.
const TYPING_MS = 40;

/** The threads that the list shows. */
export const listed = store([]);

function Search({ words }) {
  const [input, timer] = [useRef(), useRef()];
  useEffect(() => {
    if (input.current !== document.activeElement) input.current.value = words;
  }, [words]);
  useEffect(() => {
    const focusOnSlash = (event) => {
      if (event.key !== "/" || event.target.closest("input, textarea, select, dialog")) return;
      event.preventDefault();
      input.current.focus();
    };
    addEventListener("keydown", focusOnSlash);
    return () => {
      removeEventListener("keydown", focusOnSlash);
      clearTimeout(timer.current);
    };
  }, []);
  function search() {
    clearTimeout(timer.current);
    timer.current = setTimeout(() => setParams({ q: input.current.value }), TYPING_MS);
  }
  return html`<label class="search">
    <${Icon} name="search" />
    <input ref=${input} type="search" aria-label="Search" placeholder="Search" maxlength="500" onInput=${search} />
  </label>`;
}

/** The arrow keys walk from the search box through the threads. */
function walk(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const stops = [...event.currentTarget.querySelectorAll("input, li a")];
  stops[stops.indexOf(event.target) + step]?.focus();
}

function Rows({ threads, current, words }) {
  const { drafts, discussions } = useStore(live);
  const isBusy = (id) => discussions.includes(id) || drafts.some((draft) => draft.threadId === id);
  // Tab stops at one thread only, or the open one would be fifty presses away.
  const stop = (threads.find((thread) => thread.id === current) ?? threads[0])?.id;
  return html`<ul>
    ${threads.map(
      ({ id, title, updatedAt, match }) => html`<li key=${id}>
        <a href=${link(["conversations", id], { q: words })} aria-current=${id === current ? "true" : undefined} tabindex=${id === stop ? 0 : -1}>
          <span class="clip">${title || "Untitled"}</span>
          ${isBusy(id) ? html`<${Badge} tone="accent" dot>Live<//>` : html`<${Time} at=${updatedAt} />`}
          ${match && html`<small><${Marked} text=${match} search=${words} /></small>`}
        </a>
      </li>`,
    )}
  </ul>`;
}

export function ThreadList({ current, words }) {
  const q = wordsOf(words).join(" ");
  const [paging, setPaging] = useState({ q, offset: 0 });
  const offset = paging.q === q ? paging.offset : 0;
  const resource = useResource(`/threads${query({ q, limit: PAGE + 1, offset })}`, { refreshOn: changesThreads, keep: true });
  const scroller = useRef();
  useEffect(() => listed.set(resource.data?.threads ?? []), [resource.data]);
  useEffect(() => void scroller.current.scrollTo(0, 0), [q, offset]);

  const turn = (label, by) => html`<${Button} small onClick=${() => setPaging({ q, offset: offset + by })}>${label}<//>`;
  const show = ({ threads }) => html`
    <${Rows} threads=${threads.slice(0, PAGE)} current=${current} words=${words} />
    ${!threads.length &&
    (q ? html`<${Empty} title="Nothing found">No message holds all of those words.<//>` : html`<${Empty} title="No conversations yet" />`)}
    <div class="row pages">${offset > 0 && turn("Newer", -PAGE)}${threads.length > PAGE && turn("Older", PAGE)}</div>
  `;
  return html`<nav class="threads" aria-label="Threads" onKeyDown=${walk}>
    <header>
      <${Search} words=${words} />
      <${Button} icon="plus" href=${link(["conversations", "new"])}>New<//>
    </header>
    <div ref=${scroller} aria-busy=${resource.loading}><${Loaded} resource=${resource}>${show}<//></div>
  </nav>`;
}
