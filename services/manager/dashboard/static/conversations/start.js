// The page on which a new thread begins.

import { newId } from "../core/api.js";
import { html, useLayoutEffect } from "../core/preact.js";
import { go, link } from "../core/router.js";
import { useTeam } from "../core/team.js";
import { Avatar, Button } from "../ui/index.js";
import { Composer } from "./composer.js";
import { send, setForm } from "./outbox.js";

const NEW = "new";
const IDEAS = [
  { to: "agent-llama3", performative: "query", text: "How would you store maps for use offline?" },
  { to: "team", performative: "propose", text: "Let us use SQLite instead of a database server." },
  { to: "team", performative: "request", text: "Plan a small app that splits a restaurant bill." },
];

export function Start({ to, isAsked }) {
  const { members, nameOf } = useTeam();
  useLayoutEffect(() => void (to && setForm(NEW, { to })), []);
  function begin(way, message) {
    const threadId = newId();
    setForm(threadId, { to: message.to });
    send(way, { ...message, threadId });
    go(link(["conversations", threadId]));
  }
  function pick(idea) {
    setForm(NEW, idea);
    document.querySelector(".composer textarea").focus();
  }
  return html`<section class="thread start">
    <${Button} class="back" kind="quiet" icon="back" href=${link(["conversations"])}>Threads<//>
    <div class="stack">
      <div class="row">${members.map((member) => html`<${Avatar} id=${member.id} />`)}</div>
      <h1>What should the team think about?</h1>
      <p class="muted">
        Write to one member, or to the team and each answers in turn. A proposal gets a vote.
        ${" "}<strong>Discuss</strong> lets them talk it through until the Overseer decides.
      </p>
      <${Composer} threadId=${NEW} focus=${isAsked} onSend=${begin} />
      <div class="ideas">
        ${IDEAS.map((idea) => html`<button type="button" onClick=${() => pick(idea)}>${idea.text} <small>to ${nameOf(idea.to)}</small></button>`)}
      </div>
    </div>
  </section>`;
}
