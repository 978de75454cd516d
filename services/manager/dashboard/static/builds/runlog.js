// The project's run.log, a run at a time.

import { api, path } from "../core/api.js";
import { html } from "../core/preact.js";
import { useResource } from "../core/resource.js";
import { Badge, Empty, Loaded, Output } from "../ui/index.js";
import { Fold } from "./fold.js";

/** Newest first. Only the first line of an entry starts at the margin: [time] build text. */
function runsOf(log) {
  const runs = [];
  for (const line of log.trimEnd().split("\n")) {
    const [, time, id, text] = /^\[(.{19})[^\]]*\] (\w{8}) (.*)/.exec(line) ?? [];
    if (id && id !== runs.at(-1)?.id) runs.push({ id, time, lines: [] });
    if (id) runs.at(-1).last = text;
    runs.at(-1)?.lines.push(line);
  }
  return runs.reverse();
}

function Run({ run: { id, time, last, lines }, build }) {
  const isOwn = build.id.startsWith(id);
  const title = html`<small class="mono">${time}</small><span class="clip muted">${last}</span>
    ${isOwn && html`<${Badge}>this build<//>`}`;
  return html`<li><${Fold} title=${title} open=${isOwn}>${() => html`<${Output} text=${lines.join("\n")} />`}<//></li>`;
}

export function RunLog({ build }) {
  const refreshOn = (event) => event.kind === "build" && event.data.project === build.project;
  return html`<${Loaded} resource=${useResource(path`/projects/${build.project}/log`, { load: api.text, refreshOn })}>
    ${(log) =>
      log
        ? html`<ul class="checks">
            ${runsOf(log).map((run) => html`<${Run} key=${run.id + run.time} run=${run} build=${build} />`)}
          </ul>`
        : html`<${Empty} icon="summary" title="No run log"><p>The project's folder has no run.log.</p><//>`}
  <//>`;
}
