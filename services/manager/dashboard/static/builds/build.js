// One build: what can be done with it, how it stands, and a tab for each thing that it has left.

import { api, path } from "../core/api.js";
import { lazy } from "../core/lazy.js";
import { useThreadLog } from "../core/log.js";
import { classes, html } from "../core/preact.js";
import { useResource } from "../core/resource.js";
import { link, setParams } from "../core/router.js";
import { Button, Loaded, Tabs, Time } from "../ui/index.js";
import { Changes } from "./changes.js";
import { goOnFrom, runAgain } from "./draft.js";
import { Outcome } from "./outcome.js";
import { Steps, stepsOf } from "./steps.js";
import { isOver, LANGUAGES, PHASES, Status } from "./words.js";

const EVENTS_AT_ONCE = 2000;
const TABS = [
  { id: "steps", label: "Steps", View: Steps },
  { id: "files", label: "Files", View: lazy(() => import("./files.js"), "Files") },
  { id: "changes", label: "Changes", View: Changes },
  { id: "tests", label: "Tests", View: lazy(() => import("./tests.js"), "Tests"), fits: (build) => !build.flagged },
  { id: "preview", label: "Preview", View: lazy(() => import("./tryout.js"), "Tryout"), fits: (build) => build.lang === "web" },
  { id: "log", label: "Run log", View: lazy(() => import("./runlog.js"), "RunLog"), fits: (build) => !build.repo },
  { id: "compare", label: "Compare", View: lazy(() => import("./compare.js"), "Compare") },
];

function Actions({ build }) {
  const post = (action) => () => api.post(path`/builds/${build.id}/${action}`);
  if (!isOver(build)) return html`<${Button} icon="stop" onClick=${post("cancel")}>Cancel<//>`;
  const download = () => api.download(path`/builds/${build.id}/zip`, `${build.project}.zip`);
  const savePatch = () => api.download(path`/builds/${build.id}/patch`, `${build.project}.patch`);
  const next = { generate: "verify", verify: "test" }[build.phase];
  const hasChanged = build.changed.length > 0;
  const hasFiles = hasChanged || (!build.repo && ["verified", "unverified"].includes(build.status));
  const isReady = build.status === "verified" && !build.applied;
  return html`<div class="row build-actions">
    ${hasChanged &&
    html`<${Button} kind=${isReady && "primary"} onClick=${post(build.applied ? "undo" : "apply")}>${build.applied ? "Undo" : "Apply"}<//>`}
    ${build.earlierApplied && html`<${Button} onClick=${post("undo")}>Undo<//>`}
    ${!build.flagged &&
    html`<${Button} onClick=${() => goOnFrom(build, next)}>${next ? `Next: ${PHASES[next]}` : "Ask for more"}<//>
      <${Button} icon="refresh" onClick=${() => runAgain(build)}>Run again<//>`}
    ${hasFiles && html`<${Button} icon="download" onClick=${build.repo ? savePatch : download}>${build.repo ? "Patch" : "Download"}<//>`}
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
  const usual = build.repo && isOver(build) && build.changed.length > 0 ? "changes" : "steps";
  const tab = tabs.find(({ id }) => id === params.tab) ?? tabs.find(({ id }) => id === usual);
  const kind = [LANGUAGES[build.lang], build.phase && `${PHASES[build.phase]} alone`].filter(Boolean).join(" · ");
  return html`<header class="row spread">
      <div class="row">
        <${Button} class="to-list" kind="quiet" icon="back" label="All builds" href=${link(["builds"])} />
        <h1>${build.project}</h1>
        <${Status} build=${build} />
        <small>${kind} · <${Time} at=${build.orderedAt} /></small>
      </div>
      <${Actions} build=${build} />
    </header>
    ${build.headline &&
    html`<details class="build-request">
      <summary class="clip muted">${build.headline}</summary>
      <pre>${setup?.order.request}</pre>
      <small>In <code>${build.path}</code></small>
    </details>`}
    <div class=${classes("build-body", tab.id === "changes" && "has-evidence-beside")}>
      <${Outcome} build=${build} steps=${steps} />
      <div class="stack">
        <${Tabs} label="This build" tabs=${tabs} value=${tab.id} onChange=${(id) => setParams({ tab: id })} />
        <div class="stack" role="tabpanel" aria-label=${tab.label}>
          <${tab.View} build=${build} setup=${setup} log=${log} steps=${steps} params=${params} others=${others} />
        </div>
      </div>
    </div>`;
}

/** `id` may also be a project's name, which stands for its latest build. */
export function BuildPage({ id, params, others }) {
  const resource = useResource(path`/builds/${id}`, {
    // Another build of its project may take that over.
    refreshOn: ({ kind, threadId, data }) => kind === "build" && (threadId === id || [id, resource.data?.project].includes(data.project)),
  });
  return html`<article class="stack">
    <${Loaded} resource=${resource}>
      ${(build) => html`<${Build} key=${build.id} build=${build} params=${params} others=${others} />`}
    <//>
  </article>`;
}
