// One flagged message. Its text is not even fetched until it is asked for.

import { api, path } from "../core/api.js";
import { html, useState } from "../core/preact.js";
import { link } from "../core/router.js";
import { useTeam } from "../core/team.js";
import { Avatar, Badge, Button, confirm, Output, Time, Verdict } from "../ui/index.js";

export function Flag({ flag: { message, verdict, overturnedAt } }) {
  const { member, nameOf } = useTeam();
  const [text, setText] = useState(null);
  const toggle = async () => setText(text === null ? (await api.get(path`/flags/${message.id}`)).message.content : null);

  async function overturn() {
    const effects = [
      "The record will say that this flag was wrong.",
      verdict.strike && member(message.from)?.maxWarnings && `${nameOf(message.from)} gets the strike taken back.`,
      verdict.flagged && "The message stays undelivered.",
    ];
    if (await confirm({ title: "Overturn this flag?", text: effects.filter(Boolean).join(" "), action: "Overturn" })) {
      await api.post(path`/flags/${message.id}/overturn`);
    }
  }

  return html`<article class="card stack flag">
    <header>
      <${Avatar} id=${message.from} />
      <p><strong>${nameOf(message.from)}</strong> <span class="muted">to ${message.to === "user" ? "you" : nameOf(message.to)}</span></p>
      ${overturnedAt && html`<${Badge} tone="good">Overturned<//>`}
      <${Time} at=${message.timestamp} />
    </header>
    <${Verdict} verdict=${verdict} />
    ${text !== null && html`<${Output} text=${text} />`}
    <footer class="row">
      <${Button} small icon="eye" onClick=${toggle}>${text === null ? "Show the text" : "Hide the text"}<//>
      ${!overturnedAt && html`<${Button} small onClick=${overturn}>Overturn<//>`}
      <${Button} small kind="quiet" href=${link(["conversations", message.threadId])}>Thread<//>
    </footer>
  </article>`;
}
