// One flagged message. Its text, and what set it off, are shown only when they are asked for.

import { api, path } from "../core/api.js";
import { html, useState } from "../core/preact.js";
import { link } from "../core/router.js";
import { useTeam } from "../core/team.js";
import { Avatar, Badge, Button, confirm, Output, SideCalls, Time, Verdict } from "../ui/index.js";
import { Allowing } from "./allowed.js";

export function Flag({ flag: { message, verdict, overturnedAt, struck } }) {
  const { nameOf } = useTeam();
  const [[whole, setWhole], [allowing, setAllowing]] = [useState(null), useState(null)];
  const fetchWhole = () => api.get(path`/flags/${message.id}`);

  async function overturn() {
    const effects = [
      "The record will say that this flag was wrong, and the same text earns no strike again.",
      struck && `${nameOf(message.from)} gets the strike taken back.`,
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
      ${struck && html`<${Badge} tone="bad">Strike<//>`}
      ${overturnedAt && html`<${Badge} tone="good">Overturned<//>`}
      <${Time} at=${message.timestamp} />
    </header>
    <${Verdict} verdict=${{ ...verdict, trigger: whole?.trigger }} />
    ${whole && html`<${Output} text=${whole.message.content} /><${SideCalls} calls=${whole.calls} />`}
    <footer class="row">
      <${Button} small icon="eye" onClick=${async () => setWhole(whole ? null : await fetchWhole())}>${whole ? "Hide the text" : "Show the text"}<//>
      ${!overturnedAt && html`<${Button} small onClick=${overturn}>Overturn<//>`}
      <${Button} small onClick=${async () => setAllowing(await fetchWhole())}>Allow the phrase<//>
      <${Button} small kind="quiet" href=${link(["conversations", message.threadId])}>Thread<//>
    </footer>
    ${allowing && html`<${Allowing} flag=${allowing} onClose=${() => setAllowing(null)} />`}
  </article>`;
}
