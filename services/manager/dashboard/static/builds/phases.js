// A tab for each phase: who does it, its system prompt, the briefing that it would get, and running it alone.

import { number } from "../core/format.js";
import { classes, html, useState } from "../core/preact.js";
import { link, setParams } from "../core/router.js";
import { useTeam } from "../core/team.js";
import { Button, Field, Loaded, Prompt, Tabs } from "../ui/index.js";
import { changeEntry } from "./draft.js";
import { usePosted } from "./posted.js";
import { PHASES } from "./words.js";

const ABOUT = {
  generate: "Writes the code, runs it, and repairs it until no check fails.",
  verify: "Reads the code and its output, and approves or asks for changes.",
  test: "Writes tests once. If they fail, only the program may change.",
};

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
  <small><a href=${link(["team"])}>Give a member another model</a>. This form stays as it is.</small>`;
}

function Briefing({ order, lack }) {
  // A repository's briefing takes a run of its tests, so it is made only on request, for the order as it then stands.
  const [asked, setAsked] = useState();
  const isWanted = !order.repo || asked === JSON.stringify(order);
  const preview = usePosted("/builds/preview", lack || !isWanted ? null : order);
  const { nameOf } = useTeam();
  if (!isWanted) return html`<div><${Button} small onClick=${() => setAsked(JSON.stringify(order))}>Run the tests and show the briefing<//></div>`;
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

export function Phases({ order, hasCode, phase: wanted, onRun }) {
  const phase = Object.hasOwn(PHASES, wanted) ? wanted : "generate";
  const { project, repo, startFrom } = order;
  const defaults = usePosted("/builds/defaults", { project, repo, startFrom, fix: true });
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
        <${Button} icon="play" disabled=${needsCode || order.fix} onClick=${() => onRun(phase)}>Run ${PHASES[phase]} alone<//>
      </div>
      <${Loaded} resource=${defaults}>
        ${(data) => html`<${AgentField} phase=${phase} order=${order} defaults=${data} />
          <${PromptField} name=${phase} label="System prompt" order=${order} defaults=${data} />
          ${phase === "verify" &&
          html`<${PromptField} name="house_rules" label="House rules" hint="Rules for the reviewer to hold the code to." order=${order} defaults=${data} />`}`}
      <//>
      <${Briefing} order=${{ ...order, phase: order.fix ? undefined : phase }} lack=${lack} />
    </div>
  </section>`;
}
