// How moderation's findings and layers are shown.

import { html } from "../core/preact.js";
import { Advice } from "./advice.js";
import { Badge, Facts } from "./controls.js";

const LAYERS = { wordlist: "Word list", classifier: "Classifier", judge: "Judge" };
const STATES = { ready: "good", off: undefined, loading: "accent" };

function VerdictBadge({ verdict }) {
  if (verdict.flagged) return html`<${Badge} tone="bad">Blocked<//>`;
  return verdict.review ? html`<${Badge} tone="warn">For review<//>` : html`<${Badge} tone="good">Passed<//>`;
}

export function Verdict({ verdict }) {
  const { reason, layer, category, score, secret, trigger, skipped = {} } = verdict;
  return html`<div class="stack tight">
    <p><${VerdictBadge} verdict=${verdict} /> ${reason ?? (secret ? "Nothing in it is blocked." : "Moderation found nothing.")}</p>
    ${secret && html`<p><${Badge} tone="warn">Secret<//> It holds a key or a token, which is masked before the text is stored or delivered.</p>`}
    ${trigger && html`<p>Set off by: <mark>${trigger}</mark></p>`}
    ${layer && html`<${Facts} of=${{ Layer: LAYERS[layer] ?? layer, Category: category, Score: score?.toFixed(2) }} />`}
    ${Object.entries(skipped).map(([name, cause]) => html`<small>The ${name} was skipped. <${Advice} text=${cause} /></small>`)}
  </div>`;
}

/** The state of each layer, from `/status`. */
export const Layers = ({ moderation }) =>
  Object.entries(moderation).map(([layer, state]) => {
    const [tone, word] = state in STATES ? [STATES[state], state] : ["warn", "not working"];
    return html`<div class="row spread">${LAYERS[layer] ?? layer}<${Badge} tone=${tone}>${word}<//></div>`;
  });
