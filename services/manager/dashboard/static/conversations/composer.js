import { api, newId, path } from "../core/api.js";
import { live } from "../core/events.js";
import { html, useLayoutEffect, useRef } from "../core/preact.js";
import { useStore } from "../core/store.js";
import { useTeam } from "../core/team.js";
import { troublesOf } from "../core/troubles.js";
import { Button, ErrorState, Trouble } from "../ui/index.js";
import { forms, outbox, setForm } from "./outbox.js";

const KINDS = { query: "Question", request: "Request", propose: "Proposal", inform: "Information" };
const hasKeyboard = () => matchMedia("(pointer: fine)").matches;

function Choice({ label, value, options, onChange }) {
  return html`<select aria-label=${label} value=${value} onChange=${(event) => onChange(event.target.value)}>
    ${options.map(([id, name]) => html`<option key=${id} value=${id}>${name}</option>`)}
  </select>`;
}

function placeholderFor(name, performative, isDiscussing) {
  if (isDiscussing) return "Step in. Whoever speaks next will see it.";
  return { query: `Ask ${name}`, request: `Ask ${name} to do something`, propose: `Propose something to ${name}` }[performative] ?? `Tell ${name}`;
}

/** Calls `onSend(way, message)`, with a message that has no thread yet. `to` is the recipient until another is picked. */
export function Composer({ threadId, to: usual, focus, onSend }) {
  const { status, members, member, nameOf } = useTeam();
  const { text = "", to: picked = usual, performative = "query", edits, error } = useStore(forms).get(threadId) ?? {};
  const to = member(picked) ? picked : "team";
  const isDiscussing = useStore(live).discussions.includes(threadId);
  const waiting = useStore(outbox).filter((entry) => entry.message.threadId === threadId);
  const trouble = troublesOf(status).find(({ who }) => who.some((one) => to === "team" || one.id === to));
  const [box, isBlank] = [useRef(), !text.trim()];

  useLayoutEffect(() => void (focus && hasKeyboard() && box.current.focus()), []);
  useLayoutEffect(() => {
    box.current.style.height = "0";
    box.current.style.height = `${box.current.scrollHeight}px`;
  }, [text]);

  function submit(way = isDiscussing ? "remark" : edits ? "edit" : "message") {
    if (isBlank) return;
    const address = { message: { to, performative }, edit: { to, performative, edits }, discussion: { performative: "request" } }[way];
    setForm(threadId, { text: "", edits: undefined, error: undefined });
    onSend(way, { id: newId(), from: "user", to: "team", performative: "inform", content: text, ...address });
    box.current?.focus();
  }
  function sendOnEnter(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || !(hasKeyboard() || event.ctrlKey)) return;
    event.preventDefault();
    submit();
  }
  const stop = () => (isDiscussing ? api.post(path`/threads/${threadId}/stop`) : waiting.forEach((entry) => entry.stop()));

  const recipients = [["team", "The team"], ...members.map((one) => [one.id, one.name])];
  return html`<div class="composer stack tight">
    ${error ? html`<${ErrorState} error=${error} />` : trouble && html`<${Trouble} trouble=${trouble} />`}
    <div class="box">
      <textarea
        ref=${box}
        aria-label="Message"
        dir="auto"
        placeholder=${placeholderFor(nameOf(to), performative, isDiscussing)}
        value=${text}
        onInput=${(event) => setForm(threadId, { text: event.target.value })}
        onKeyDown=${sendOnEnter}
      />
      <div class="row">
        <div class="choices">
          ${isDiscussing
            ? html`<small>The team is discussing.</small>`
            : edits
            ? html`<small>This replaces your message and all after it.</small>`
            : html`
                <${Choice} label="To" value=${to} options=${recipients} onChange=${(id) => setForm(threadId, { to: id })} />
                <${Choice} label="Kind" value=${performative} options=${Object.entries(KINDS)} onChange=${(id) => setForm(threadId, { performative: id })} />
              `}
        </div>
        ${isDiscussing || waiting.length
          ? html`<${Button} key="stop" small icon="stop" onClick=${stop}>Stop<//>`
          : edits
          ? html`<${Button} key="cancel" small onClick=${() => setForm(threadId, { text: "", edits: undefined })}>Cancel<//>`
          : to === "team" &&
            html`<${Button} key="discuss" small disabled=${isBlank} title="The team talks it through, and the Overseer decides" onClick=${() => submit("discussion")}>Discuss<//>`}
        <${Button} kind="primary" small icon="send" label="Send" disabled=${isBlank} onClick=${() => submit()} />
      </div>
    </div>
  </div>`;
}
