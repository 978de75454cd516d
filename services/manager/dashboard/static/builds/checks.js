// The checks of one version. Each opens to what the compiler, the program or the tests printed.

import { html } from "../core/preact.js";
import { Badge, Icon, Output } from "../ui/index.js";
import { Fold } from "./fold.js";

const Mark = ({ ok }) =>
  html`<span class=${`mark ${ok ? "good" : "bad"}`} role="img" aria-label=${ok ? "Passed" : "Failed"}>
    <${Icon} name=${ok ? "check" : "close"} />
  </span>`;

function Case({ name, status }) {
  const mark = status === "skipped" ? html`<${Badge}>skipped<//>` : html`<${Mark} ok=${status === "passed"} />`;
  return html`<li class="mono">${mark}${name}</li>`;
}

function Check({ check: { kind, ok, summary, output, cases = [] }, basis, opensFaults }) {
  const decides = kind === (basis === "starts" ? "start" : basis);
  const title = html`<${Mark} ok=${ok} /><span>${summary}</span>${decides && html`<${Badge}>decides<//>`}`;
  const content = () =>
    html`${cases.length > 0 && html`<ul class="cases">${cases.map((one) => html`<${Case} ...${one} />`)}</ul>`}
    ${output && html`<${Output} text=${output} />`}`;
  return html`<li><${Fold} title=${title} open=${opensFaults && !ok}>${Boolean(output || cases.length) && content}<//></li>`;
}

export const Checks = ({ checks, ...rest }) =>
  checks.length > 0 &&
  html`<ul class="checks">${checks.map((check) => html`<${Check} key=${check.kind} check=${check} ...${rest} />`)}</ul>`;
