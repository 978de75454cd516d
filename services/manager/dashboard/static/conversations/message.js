import { classes, html, useState } from "../core/preact.js";
import { link } from "../core/router.js";
import { useTeam } from "../core/team.js";
import { Advice, Avatar, Badge, Button, CopyButton, Time } from "../ui/index.js";
import { Markdown, Typed } from "../ui/markdown.js";
import { Offers } from "./offers.js";
import { holds } from "./search.js";

const TONES = { accept: "good", reject: "bad", apologize: "warn", propose: "accent" };
const STATES = { waiting: "waiting for the model", writing: "writing", checking: "being moderated" };
const FOLDED_PAST = { characters: 3000, lines: 50 };

export function Performative({ of: { performative, metadata } }) {
  const word = metadata?.decisionUnclear ? "unclear" : performative;
  return html`<${Badge} tone=${TONES[word]}>${word}<//>`;
}

function Frame({ from, to, heading, children, class: extra }) {
  const { member, nameOf } = useTeam();
  const hue = member(from)?.hue;
  return html`<article class=${classes("message", hue && "hued", extra)} style=${{ "--hue": hue }}>
    <${Avatar} id=${from} />
    <header><strong>${nameOf(from)}</strong>${to && html`<small>to ${to === "user" ? "you" : nameOf(to)}</small>`}${heading}</header>
    <div class="body">${children}</div>
  </article>`;
}

/** A reply that the user has just watched being written stays open, and so does one with the words of a search. */
function Folded({ message: { from, content, timestamp, metadata }, search }) {
  const isReply = Boolean(useTeam().member(from));
  const [isOpened, setOpened] = useState(() => Date.now() - new Date(timestamp) < 60_000);
  const isLong = content.length > FOLDED_PAST.characters || content.split("\n").length > FOLDED_PAST.lines;
  const isFolded = isLong && !isOpened && !holds(content, search);
  // What Homecrew added to the model's words, such as that they were cut off.
  const note = isReply && typeof metadata?.note === "string" && content.endsWith(metadata.note) ? metadata.note : "";
  return html`
    <div class=${classes(isFolded && "folded")}><${isReply ? Markdown : Typed} text=${content.slice(0, content.length - note.length)} /></div>
    ${isFolded && html`<${Button} small onClick=${() => setOpened(true)}>Show all<//>`}
    ${note && html`<small class="plain">${note.replace(/^[\s`~]+/, "")}</small>`}
  `;
}

function Body({ message, verdict, search }) {
  if (verdict.flagged) {
    return html`<p class="muted">Blocked. ${verdict.reason} <a href=${link(["moderation"], { flag: message.id })}>See why</a></p>`;
  }
  return message.metadata?.notice ? html`<p class="muted"><${Advice} text=${message.content} /></p>` : html`<${Folded} message=${message} search=${search} />`;
}

export function Message({ message, verdict = {}, offers, search, isPending, onOpen }) {
  const heading = html`
    <${Performative} of=${message} />
    ${verdict.review && html`<${Badge} tone="warn" title=${verdict.reason}>for review<//>`}
    ${verdict.postedBy && html`<small>posted by the ${verdict.postedBy}</small>`}
    ${isPending
      ? html`<small class="aside">waiting for moderation</small>`
      : html`<span class="aside">
          ${!verdict.flagged && html`<${CopyButton} text=${message.content} />`}
          <${Offers} offers=${offers} icons />
          <${Time} at=${message.timestamp} />
          <${Button} kind="quiet" small icon="info" label="Details" onClick=${() => onOpen(message.id)} />
        </span>`}
  `;
  return html`<${Frame} from=${message.from} to=${message.to} heading=${heading} class=${isPending && "pending"}>
    <${Body} message=${message} verdict=${verdict} search=${search} />
    <${Offers} offers=${offers} />
  <//>`;
}

export const Unfinished = ({ from, text }) =>
  html`<${Frame} from=${from} heading=${html`<${Badge}>unfinished<//>`}><${Markdown} text=${text} /><//>`;

export function Draft({ draft: { from, to, state, text } }) {
  const heading = html`<${Badge} tone=${state === "waiting" ? undefined : "accent"} dot>${STATES[state]}<//>`;
  return html`<${Frame} from=${from} to=${to} heading=${heading} class="draft">
    ${text && html`<${Markdown} text=${text} />`}<span class="more" aria-hidden="true">•••</span>
  <//>`;
}
