// Ordering a build.

import { api, path } from "../core/api.js";
import { html, useRef, useState } from "../core/preact.js";
import { useResource } from "../core/resource.js";
import { go, link } from "../core/router.js";
import { useStore } from "../core/store.js";
import { Button, ErrorState, Field, Notice } from "../ui/index.js";
import { change, clear, draft, forget, freeName, isBlank, isProjectName, orderKey, orderOf } from "./draft.js";
import { isProgram } from "./files.js";
import { ImpactNotice, isAccepted } from "./impact.js";
import { Options } from "./options.js";
import { Phases } from "./phases.js";
import { PlaceChoice, ProjectFields, RepositoryFields } from "./place.js";
import { LANGUAGES } from "./words.js";

function ReadyRequests({ projects }) {
  const ready = useResource("/ready-requests").data ?? {};
  const { request } = useStore(draft);
  const names = Object.keys(ready);
  const pick = ({ target: { value } }) =>
    value && change({ ...ready[value], project: freeName(value, projects), startFrom: undefined });
  const picked = names.find((name) => ready[name].request === request) ?? "";
  return html`<select aria-label="Ready request" value=${picked} onChange=${pick}>
    <option value="">Ready requests…</option>
    ${Object.entries(LANGUAGES).map(
      ([lang, label]) => html`<optgroup label=${label}>
        ${names.filter((name) => ready[name].lang === lang).map((name) => html`<option value=${name}>${name}</option>`)}
      </optgroup>`,
    )}
  </select>`;
}

function SecondRun({ of }) {
  const drop = html`<${Button} small onClick=${() => change({ startFrom: undefined })}>Start empty<//>`;
  return html`<${Notice} action=${drop}>
    The new project starts as a copy of what <a href=${link(["builds", of])}>the first run</a> started from. Change a
    prompt or a model below, and compare the two afterwards.
  <//>`;
}

function placeholderFor({ repo, fix }, exists) {
  if (repo !== undefined) return fix ? "What you know of the fault, if anything" : "What should change?";
  return exists ? "What should change? A phase alone needs no new request." : "What should the team build?";
}

export function OrderForm({ phase }) {
  const order = useStore(draft);
  const [form, isBusy] = [useRef(), useRef(false)];
  const [{ error, isSending }, setOutcome] = useState({});
  const projects = useResource("/projects", { refreshOn: (event) => event.kind === "build" }).data ?? [];
  const isRepository = order.repo !== undefined;
  const [exists, unnamed] = [!isRepository && projects.includes(order.project), freeName("project", projects)];
  const copied = useResource(order.startFrom ? path`/builds/${order.startFrom}/files` : null).data;
  const hasCode = isRepository || copied?.some((file) => file.change !== "added" && isProgram(file)) || (exists && !order.fresh);

  async function send(alone) {
    // A phase alone may go on the project's latest request.
    form.current.elements.request.required = !(alone && exists) && !(isRepository && order.fix);
    if (isBusy.current || !form.current.reportValidity()) return;
    isBusy.current = true;
    try {
      const sent = { ...orderOf(order, unnamed), phase: alone };
      setOutcome({ isSending: true });
      if (!isRepository && !(await isAccepted(sent))) return setOutcome({});
      const build = await api.post("/builds", sent, { headers: { "Idempotency-Key": orderKey.get() } });
      go(link(["builds", build.id]));
      forget();
    } catch (failure) {
      setOutcome({ error: failure });
      form.current?.querySelector(".order-actions").scrollIntoView({ block: "nearest" });
    } finally {
      isBusy.current = false;
    }
  }
  async function startOver() {
    await clear();
    setOutcome({});
    form.current.elements.request.focus();
  }
  function submit(event) {
    event.preventDefault();
    send();
  }
  const submitOnControlEnter = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit(event);

  return html`<form class="stack" ref=${form} novalidate onSubmit=${submit} onKeyDown=${submitOnControlEnter}>
    <div class="row spread">
      <h1>${exists ? `Change ${order.project}` : "New build"}</h1>
      ${!isRepository && html`<${ReadyRequests} projects=${projects} />`}
    </div>
    <section class="card stack">
      <${PlaceChoice} order=${order} />
      <${Field} label="Request" hint="Examples such as slug('A b') == 'a-b' become checks that the code must pass.">
        <textarea
          name="request"
          class="growing"
          rows="5"
          placeholder=${placeholderFor(order, exists)}
          value=${order.request}
          onInput=${(event) => change({ request: event.target.value })}
        />
      <//>
      ${isRepository ? html`<${RepositoryFields} order=${order} />` : html`<${ProjectFields} order=${order} projects=${projects} unnamed=${unnamed} />`}
      <${Options} order=${order} exists=${exists} />
      ${!isRepository && order.startFrom && html`<${SecondRun} of=${order.startFrom} />`}
      ${exists && !order.startFrom && html`<${ImpactNotice} key=${order.project} order=${order} />`}
      <div class="order-actions stack">
        ${error && html`<${ErrorState} error=${error} />`}
        <div class="row end">
          ${!isBlank(order) && html`<${Button} kind="quiet" onClick=${startOver}>Clear<//>`}
          <button class="button primary" aria-busy=${Boolean(isSending)}>${isSending ? "Starting…" : "Build"}</button>
        </div>
      </div>
    </section>
    ${(!isRepository || order.repo.trim()) &&
    html`<${Phases}
      order=${orderOf({ ...order, project: isProjectName(order.project) ? order.project : "" }, unnamed)}
      hasCode=${hasCode}
      phase=${phase}
      onRun=${send}
    />`}
  </form>`;
}
