// Who said what to whom: a lane for each speaker, and an arrow for each message.

import { classes, html } from "../core/preact.js";
import { useTeam } from "../core/team.js";
import { Avatar, Empty } from "../ui/index.js";
import { Performative } from "./message.js";

const MOST_LANES = 12;

function Arrow({ message, lanes, onOpen }) {
  const { member, nameOf } = useTeam();
  const from = lanes.indexOf(message.from);
  const hearers = message.to === "team" ? lanes.filter((id) => member(id) && id !== message.from) : message.to.split(",");
  const ends = hearers.map((id) => lanes.indexOf(id)).filter((lane) => lane >= 0);
  const [first, last] = [Math.min(from, ...ends), Math.max(from, ...ends)];
  const hue = member(message.from)?.hue;
  return html`<li class=${classes(hue && "hued")} style=${{ "--hue": hue, "--first": first, "--last": last }}>
    <button type="button" onClick=${() => onOpen(message.id)}>
      <span class="unseen">${nameOf(message.from)} to ${nameOf(message.to)}: </span>
      <span class="said"><${Performative} of=${message} /><span class="clip">${message.content.slice(0, 200)}</span></span>
      <i class="line" />
      ${ends.map((lane) => html`<i class=${classes("head", lane < from && "leftward")} style=${{ "--at": lane }} />`)}
      <i class="tail" style=${{ "--at": from }} />
    </button>
  </li>`;
}

export function Flow({ messages, onOpen }) {
  const { members, nameOf } = useTeam();
  const named = new Set(messages.flatMap((message) => [message.from, ...message.to.split(",")]));
  const team = members.map((member) => member.id).filter((id) => named.has(id) || named.has("team"));
  const others = [...named].filter((id) => id !== "team" && !team.includes(id));
  const lanes = [...others.slice(0, Math.max(1, MOST_LANES - team.length)), ...team];
  if (!messages.length) return html`<${Empty} title="Nothing has been said yet" />`;
  return html`<div class="flow" style=${{ "--lanes": lanes.length }}>
    <header>
      ${lanes.map((id) => html`<div key=${id} title=${nameOf(id)}><${Avatar} id=${id} /><small class="clip">${nameOf(id)}</small></div>`)}
    </header>
    <ol>
      ${messages
        .filter((message) => lanes.includes(message.from))
        .map((message) => html`<${Arrow} key=${message.id} message=${message} lanes=${lanes} onOpen=${onOpen} />`)}
    </ol>
  </div>`;
}
