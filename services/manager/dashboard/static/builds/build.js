// One build: what can be done with it, how it stands, and a tab for each thing that it has left.

import { api, path } from "../core/api.js";
import { useThreadLog } from "../core/log.js";
import { html } from "../core/preact.js";
import { useResource } from "../core/resource.js";
import { link, setParams } from "../core/router.js";
import { Button, Loaded, Tabs, Time } from "../ui/index.js";
import { Changes } from "./changes.js";
import { Compare } from "./compare.js";
import { goOnFrom, runAgain } from "./draft.js";
import { Files } from "./files.js";
import { Outcome } from "./outcome.js";
import { RunLog } from "./runlog.js";
import { Steps, stepsOf } from "./steps.js";
import { Tryout } from "./tryout.js";
import { isOver, LANGUAGES, PHASES, Status } from "./words.js";

const EVENTS_AT_ONCE = 2000;
const TABS = [
  { id: "steps", label: "Steps", View: Steps },
  { id: "files", label: "Files", View: Files },
  { id: "changes", label: "Changes", View: Changes },
  { id: "preview", label: "Preview", View: Tryout, fits: (build) => build.lang === "web" },
  { id: "log", label: "Run log", View: RunLog, fits: (build) => !build.repo },
  { id: "compare", label: "Compare", View: Compare },
];

function Actions({ build, setup }) {
  const post = (action, body) => () => api.post(path`/builds/${build.id}/${action}`, body);
  if (!isOver(build)) return html`<${Button} icon="stop" onClick=${post("cancel")}>Cancel<//>`;
  const download = () => api.download(path`/builds/${build.id}/zip`, `${build.project}.zip`);
  const next = { generate: "verify", verify: "test" }[build.phase];
  return html`<div class="row build-actions">
    ${build.resumable && html`<${Button} kind="primary" icon="play" onClick=${post("resume", { interactive: true })}>Resume<//>`}
    ${build.changed.length > 0 &&
    html`<${Button} onClick=${post(build.applied ? "undo" : "apply")}>${build.applied ? "Undo" : "Apply"}<//>`}
    ${build.headline &&
    !build.repo &&
    html`<${Button} disabled=${!setup} onClick=${() => goOnFrom(build, setup, next)}>${next ? `Next: ${PHASES[next]}` : "Change"}<//>
      <${Button} icon="refresh" onClick=${() => runAgain(build)}>Run again<//>
      <${Button} icon="download" onClick=${download}>Download<//>`}
  </div>`;
}

function Build({ build, params, others }) {
  const log = useThreadLog(build.id, EVENTS_AT_ONCE);
  const steps = stepsOf(log.events);
  // The prompts are known once the build has started.
  const setup = useResource(path`/builds/${build.id}/setup`, {
    refreshOn: (event) => event.threadId === build.id && event.kind === "build" && !setup?.prompts.generate,
  }).data;
  const tabs = TABS.filter(({ fits }) => fits?.(build) ?? true);
  const tab = tabs.find(({ id }) => id === params.tab) ?? tabs[0];
  const kind = [LANGUAGES[build.lang], build.phase && `${PHASES[build.phase]} alone`].filter(Boolean).join(" · ");
  return html`<header class="row spread">
      <div class="row">
        <${Button} class="to-list" kind="quiet" icon="back" label="All builds" href=${link(["builds"])} />
        <h1>${build.project}</h1>
        <${Status} build=${build} />
        <small>${kind} · <${Time} at=${build.orderedAt} /></small>
      </div>
      <${Actions} build=${build} setup=${setup} />
    </header>
    ${build.headline &&
    html`<details class="build-request">
      <summary class="clip muted">${build.headline}</summary>
      <pre>${setup?.order.request}</pre>
      <small>In <code>${build.path}</code></small>
    </details>`}
    <${Outcome} build=${build} steps=${steps} />
    <${Tabs} label="This build" tabs=${tabs} value=${tab.id} onChange=${(id) => setParams({ tab: id })} />
    <div class="stack" role="tabpanel" aria-label=${tab.label}>
      <${tab.View} build=${build} setup=${setup} log=${log} steps=${steps} params=${params} others=${others} />
    </div>`;
}

/** `id` may also be a project's name, which stands for its latest build. */
export function BuildPage({ id, params, others }) {
  const resource = useResource(path`/builds/${id}`, {
    refreshOn: (event) => event.kind === "build" && [event.threadId, event.data.project].includes(id),
  });
  return html`<article class="stack">
    <${Loaded} resource=${resource}>
      ${(build) => html`<${Build} key=${build.id} build=${build} params=${params} others=${others} />`}
    <//>
  </article>`;
}
