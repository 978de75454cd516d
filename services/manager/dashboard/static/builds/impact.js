// Saying which existing files a build will touch, while the order is written and again before it is sent.

import { api } from "../core/api.js";
import { count } from "../core/format.js";
import { html } from "../core/preact.js";
import { confirm, ErrorState, Notice } from "../ui/index.js";
import { usePosted } from "./posted.js";

const MOST_NAMED = 12;
const touches = ({ replaced, mayChange }) => replaced.length + mayChange.length > 0;

function Names({ verb, paths }) {
  if (!paths.length) return null;
  const more = paths.length > MOST_NAMED && ` and ${paths.length - MOST_NAMED} more`;
  return html`<p class="impact">
    This ${verb} ${count(paths.length, "existing file")}:${" "}
    ${paths.slice(0, MOST_NAMED).map((name) => html`<code>${name}</code>${" "}`)}${more}
  </p>`;
}

const Touched = ({ impact }) =>
  html`<${Names} verb="removes or replaces" paths=${impact.replaced} />
    <${Names} verb="may change" paths=${impact.mayChange} />
    <p class="impact muted">Undo brings the present version back.</p>`;

export function ImpactNotice({ order: { project, lang, tests, fresh } }) {
  // The request's words do not bear on what may be written, so typing them asks nothing.
  const { data, error } = usePosted("/builds/impact", { project, lang, tests, fresh, request: "Change it." });
  if (error) return html`<${ErrorState} error=${error} />`;
  return data && touches(data) && html`<${Notice} tone="warn"><${Touched} impact=${data} /><//>`;
}

export async function isAccepted(order) {
  const impact = await api.post("/builds/impact", order);
  return (
    !touches(impact) ||
    confirm({
      title: `Change ${order.project}?`,
      text: html`<div class="stack tight"><${Touched} impact=${impact} /></div>`,
      action: "Go ahead",
      danger: impact.replaced.length > 0,
    })
  );
}
