// A tab for each phase: who does it, its system prompt, the briefing that it would get, and running it alone.

import { api, path } from "../core/api.js";
import { number } from "../core/format.js";
import { classes, html } from "../core/preact.js";
import { useResource } from "../core/resource.js";
import { setParams } from "../core/router.js";
import { useTeam } from "../core/team.js";
import { Advice, Button, Field, Loaded, Prompt, Tabs } from "../ui/index.js";
import { changeEntry } from "./draft.js";
import { usePosted } from "./posted.js";
import { PHASES } from "./words.js";

const ABOUT = {
  generate: "Writes the code, runs it, and repairs it until no check fails.",
  verify: "Reads the code and its output, and approves or asks for changes.",
  test: "Writes tests once. If they fail, only the program may change.",
};
const OTHER_MODEL =
  "Get it with `homecrew models pull NAME`, stop the team, and start it again with `HOMECREW_MODEL=NAME homecrew up`. " +
  "A member's own setting, such as `LLAMA3_MODEL` for CodeCrafter, changes that member alone. This form stays as it is.";

function PromptField({ name, label, hint, order, defaults }) {
  const usual = defaults.prompts[name];
  const edit = (text) => changeEntry("prompts", name, text === usual ? undefined : text);
  return html`<div class="prompt-field">
    <${Field} label=${label} hint=${hint}>
      <textarea
        class="growing mono"
        rows="2"
        maxlength="10000"
        value=${order.prompts[name] ?? usual}
        onInput=${(event) => edit(event.target.value)}
      />
    <//>
    ${name in order.prompts && html`<${Button} kind="quiet" small onClick=${() => edit(usual)}>Reset<//>`}
  </div>`;
}

function AgentField({ phase, order, defaults }) {
  const usual = defaults.agents[phase];
  const pick = ({ target: { value } }) => changeEntry("agents", phase, value === usual ? undefined : value);
  return html`<${Field} label="Agent and model">
    <select value=${order.agents[phase] ?? usual} onChange=${pick}>
      ${useTeam().members.map(
        ({ id, name, model }) => html`<option key=${id} value=${id}>${name ?? id} · ${model ?? "no model"}</option>`,
      )}
    </select>
  <//>
  <details class="order-options">
    <summary>Try a model that is not listed</summary>
    <p class="muted"><${Advice} text=${OTHER_MODEL} /></p>
  </details>`;
}

function Briefing({ order, lack }) {
  const preview = usePosted("/builds/preview", lack ? null : order);
  const { nameOf } = useTeam();
  const shown = ({ agent, prompt }) =>
    html`<div class=${classes("briefing", preview.isStale && "stale")} tabindex="0">
        <${Prompt} prompt=${{ turns: prompt.turns.filter((turn) => turn.role !== "system") }} />
      </div>
      <small>${nameOf(agent)} gets this after the system prompt, and may write ${number(prompt.max_tokens)} tokens.</small>`;
  return html`<section class="field" aria-label="Briefing" aria-busy=${Boolean(preview.isStale)}>
    <span>Briefing</span>
    ${lack ? html`<p class="briefing-lack muted">${lack}</p>` : html`<${Loaded} resource=${preview}>${shown}<//>`}
  </section>`;
}

/** A second run is a copy, and so has the prompts that the first one's project had. */
async function defaultsFor({ project, startFrom }) {
  const defaults = await api.get(path`/projects/${project}/defaults`);
  if (!startFrom) return defaults;
  const first = await api.get(path`/builds/${startFrom}/setup`);
  const own = Object.entries(first.prompts).filter(([name]) => !(name in first.order.prompts));
  return { ...defaults, prompts: { ...defaults.prompts, ...Object.fromEntries(own) } };
}

export function Phases({ order, hasCode, phase: wanted, onRun }) {
  const phase = Object.hasOwn(PHASES, wanted) ? wanted : "generate";
  const defaults = useResource(`${order.project} ${order.startFrom}`, { keep: true, load: () => defaultsFor(order) });
  const needsCode = phase !== "generate" && !hasCode;
  const lack = needsCode
    ? "The briefing holds the project's code, so it can be shown once there is some."
    : !hasCode && !order.request.trim() && "Write a request to see what the model will be told.";
  const isEdited = (id) => id in order.prompts || id in order.agents || (id === "verify" && "house_rules" in order.prompts);
  const tabs = Object.entries(PHASES).map(([id, label]) => ({ id, label: isEdited(id) ? `${label} (edited)` : label }));
  return html`<section class="card stack phases">
    <${Tabs} label="Phases" tabs=${tabs} value=${phase} onChange=${(id) => setParams({ phase: id })} />
    <div class="stack" role="tabpanel" aria-label=${PHASES[phase]} key=${phase}>
      <div class="row spread">
        <p class="muted">${ABOUT[phase]}</p>
        <${Button} icon="play" disabled=${needsCode} onClick=${() => onRun(phase)}>Run ${PHASES[phase]} alone<//>
      </div>
      <${Loaded} resource=${defaults}>
        ${(data) => html`<${AgentField} phase=${phase} order=${order} defaults=${data} />
          <${PromptField} name=${phase} label="System prompt" order=${order} defaults=${data} />
          ${phase === "verify" &&
          html`<${PromptField} name="house_rules" label="House rules" hint="Rules for the reviewer to hold the code to." order=${order} defaults=${data} />`}`}
      <//>
      <${Briefing} order=${{ ...order, phase }} lack=${lack} />
    </div>
  </section>`;
}
