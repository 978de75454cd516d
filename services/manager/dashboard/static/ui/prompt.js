import { html } from "../core/preact.js";

/** Each turn of a prompt, letter for letter. */
export const Prompt = ({ prompt }) =>
  html`<ol class="prompt">
    ${prompt.turns.map((turn) => html`<li><span>${turn.role}</span><pre>${turn.content}</pre></li>`)}
  </ol>`;

const PURPOSES = { judge: "The judge's prompt", summary: "A summary's prompt" };

/** Model calls about a message, each with its answer as the last turn. */
export const SideCalls = ({ calls }) =>
  calls.map(
    ({ purpose, prompt, answer }) => html`<details class="side-call">
      <summary>${PURPOSES[purpose]}</summary>
      <${Prompt} prompt=${{ turns: [...prompt.turns, { role: "answer", content: answer }] }} />
    </details>`,
  );
