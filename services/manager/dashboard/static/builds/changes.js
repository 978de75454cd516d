// The diff of a whole build, or of one round.

import { path, query } from "../core/api.js";
import { html, useLayoutEffect } from "../core/preact.js";
import { useResource } from "../core/resource.js";
import { setParams } from "../core/router.js";
import { Diff, loadDiff, Loaded } from "../ui/index.js";
import { changesFiles, roundName } from "./words.js";

function Change({ change: { path: name, change, patch } }) {
  if (!patch) return html`<p class="muted"><code>${name}</code> was ${change}. There are no lines to show.</p>`;
  const line = name.replace(/\s/g, " ");
  return html`<${Diff} patch=${`--- a/${line}\n+++ b/${line}\n${patch}`} />`;
}

export function RoundDiff({ build, round }) {
  useLayoutEffect(() => void loadDiff().catch(() => {}), []);
  const address = path`/builds/${build.id}/diff` + query({ round });
  return html`<${Loaded} resource=${useResource(address, { refreshOn: round ? undefined : changesFiles(build) })}>
    ${(changes) =>
      changes.length
        ? changes.map((change) => html`<${Change} key=${change.path} change=${change} />`)
        : html`<p class="muted">${round ? "This round changed no file." : "No file has been changed."}</p>`}
  <//>`;
}

export function Changes({ build, steps, params }) {
  return html`<div class="row">
      <select aria-label="Round" value=${params.round ?? ""} onChange=${(event) => setParams({ round: event.target.value })}>
        <option value="">The whole build</option>
        ${steps.filter((step) => step.round).map((step) => html`<option value=${step.round}>${roundName(step)}</option>`)}
      </select>
    </div>
    <${RoundDiff} build=${build} round=${params.round} />`;
}
