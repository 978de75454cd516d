import { classes, html, useState } from "../core/preact.js";
import { link } from "../core/router.js";
import { useTeam } from "../core/team.js";
import { Advice, Avatar, Badge, Button, CopyButton, Markdown, Time } from "../ui/index.js";

const TONES = { accept: "good", reject: "bad", apologize: "warn", propose: "accent" };
const STATES = { waiting: "waiting for the model", writing: "writing", checking: "being moderated" };
const FOLDED_PAST = { characters: 3000, lines: 50 };

export const Performative = ({ of }) => html`<${Badge} tone=${TONES[of]}>${of}<//>`;

function Frame({ from, to, heading, children, class: extra }) {
  const { member, nameOf } = useTeam();
  const hue = member(from)?.hue;
  return html`<article class=${classes("message", hue && "hued", extra)} style=${{ "--hue": hue }}>
    <${Avatar} id=${from} />
    <header><strong>${nameOf(from)}</strong><small>to ${to === "user" ? "you" : nameOf(to)}</small>${heading}</header>
    <div class="body">${children}</div>
  </article>`;
}

/** A reply that the user has just watched being written stays open. */
function Folded({ message: { content, timestamp } }) {
  const isLong = content.length > FOLDED_PAST.characters || content.split("\n").length > FOLDED_PAST.lines;
  const [isOpen, setOpen] = useState(() => Date.now() - new Date(timestamp) < 60_000);
  return html`
    <div class=${classes(isLong && !isOpen && "folded")}><${Markdown} text=${content} /></div>
    ${isLong && !isOpen && html`<${Button} small onClick=${() => setOpen(true)}>Show all<//>`}
  `;
}

function Body({ message, verdict }) {
  if (verdict.flagged) {
    return html`<p class="muted">Blocked. ${verdict.reason} <a href=${link(["moderation"])}>See the flags</a></p>`;
  }
  return message.metadata?.notice ? html`<p class="muted"><${Advice} text=${message.content} /></p>` : html`<${Folded} message=${message} />`;
}

export function Message({ message, verdict = {}, isPending, onOpen }) {
  const heading = html`
    <${Performative} of=${message.performative} />
    ${verdict.review && html`<${Badge} tone="warn" title=${verdict.reason}>for review<//>`}
    ${verdict.postedBy && html`<small>posted by the ${verdict.postedBy}</small>`}
    ${isPending
      ? html`<small class="aside">waiting for moderation</small>`
      : html`<span class="aside">
          ${!verdict.flagged && html`<${CopyButton} text=${message.content} />`}
          <${Time} at=${message.timestamp} />
          <${Button} kind="quiet" small icon="info" label="Details" onClick=${() => onOpen(message.id)} />
        </span>`}
  `;
  return html`<${Frame} from=${message.from} to=${message.to} heading=${heading} class=${isPending && "pending"}>
    <${Body} message=${message} verdict=${verdict} />
  <//>`;
}

export function Draft({ draft: { from, to, state, text } }) {
  const heading = html`<${Badge} tone=${state === "waiting" ? undefined : "accent"} dot>${STATES[state]}<//>`;
  return html`<${Frame} from=${from} to=${to} heading=${heading} class="draft">
    ${text && html`<${Markdown} text=${text} />`}<span class="more" aria-hidden="true">•••</span>
  <//>`;
}
