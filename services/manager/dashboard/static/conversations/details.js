// What lies behind one message: its verdict, its cost and the exact prompt.

import { path } from "../core/api.js";
import { duration, exactly, number } from "../core/format.js";
import { html } from "../core/preact.js";
import { useResource } from "../core/resource.js";
import { useTeam } from "../core/team.js";
import { Code, Dialog, Facts, Loaded, Output, Prompt, SideCalls, Verdict } from "../ui/index.js";

const Part = ({ title, children }) => html`<section class="stack tight"><h3>${title}</h3>${children}</section>`;
// Whoever posts a message may put anything into its metadata.
const figure = (value, format) => typeof value === "number" && format(value);

function Behind({ details }) {
  const { message, postedBy, verdict, prompt, calls } = details;
  const { model, promptTokens, replyTokens, seconds } = message.metadata ?? {};
  const { nameOf } = useTeam();
  const who = {
    From: nameOf(message.from),
    To: nameOf(message.to),
    Performative: message.performative,
    "Posted by": postedBy !== message.from && nameOf(postedBy),
    At: exactly(message.timestamp),
  };
  const cost = {
    Model: typeof model === "string" && model,
    "Prompt tokens": figure(promptTokens, number),
    "Reply tokens": figure(replyTokens, number),
    Time: figure(seconds, duration),
    Temperature: prompt?.temperature,
    "Token limit": prompt?.max_tokens,
  };
  return html`
    <${Facts} of=${who} />
    ${prompt && html`<${Facts} of=${cost} />`}
    <${Part} title="Verdict">
      ${verdict ? html`<${Verdict} verdict=${verdict} />` : html`<p class="muted">Homecrew wrote this notice itself.</p>`}
    <//>
    ${prompt && html`<${Part} title="The exact prompt"><${Prompt} prompt=${prompt} /><//>`}
    <${SideCalls} calls=${calls} />
    <${Part} title="Text"><${Output} text=${message.content} /><//>
    <details><summary>As JSON</summary><${Code} language="json" text=${JSON.stringify(details, null, 2)} /></details>
  `;
}

export function Details({ id, onClose }) {
  const resource = useResource(path`/messages/${id}`);
  return html`<${Dialog} title="Behind this message" wide onClose=${onClose}>
    <${Loaded} resource=${resource}>${(details) => html`<${Behind} details=${details} />`}<//>
  <//>`;
}
