import { html } from "../core/preact.js";

/** Each turn of a prompt, letter for letter. */
export const Prompt = ({ prompt }) =>
  html`<ol class="prompt">
    ${prompt.turns.map((turn) => html`<li><span>${turn.role}</span><pre>${turn.content}</pre></li>`)}
  </ol>`;
