// Where an order's work is done: in a project that Homecrew keeps, or in a repository of the user's.

import { html } from "../core/preact.js";
import { useResource } from "../core/resource.js";
import { Field } from "../ui/index.js";
import { change } from "./draft.js";
import { LANGUAGES } from "./words.js";

const AS_TYPED = { autocomplete: "off", autocapitalize: "none", spellcheck: false };

export function PlaceChoice({ order }) {
  const option = (label, repo) => html`<label class="row">
    <input type="radio" name="place" checked=${(order.repo === undefined) === (repo === undefined)} onChange=${() => change({ repo })} />
    ${label}
  </label>`;
  return html`<div class="row places" role="radiogroup" aria-label="Work on">
    ${option("A project in the workspace", undefined)}${option("A repository of mine", "")}
  </div>`;
}

export const ProjectFields = ({ order, projects, unnamed }) =>
  html`<div class="field-pair">
    <${Field} label="Project">
      <input
        list="projects"
        pattern="[A-Za-z0-9][A-Za-z0-9_.\\-]{0,63}"
        title="Up to 64 letters, digits, dots, hyphens and underscores"
        placeholder=${unnamed}
        value=${order.project}
        onInput=${(event) => change({ project: event.target.value.trimStart().replaceAll(" ", "-") })}
        ...${AS_TYPED}
      />
    <//>
    <datalist id="projects">${projects.map((name) => html`<option value=${name} />`)}</datalist>
    <${Field} label="Language">
      <select value=${order.lang ?? ""} onChange=${(event) => change({ lang: event.target.value || undefined })}>
        <option value="">Work it out</option>
        ${Object.entries(LANGUAGES).map(([lang, label]) => html`<option value=${lang}>${label}</option>`)}
      </select>
    <//>
  </div>`;

export function RepositoryFields({ order }) {
  const known = useResource("/repositories").data ?? [];
  return html`<label class="row">
      <input type="checkbox" checked=${Boolean(order.fix)} onChange=${(event) => change({ fix: event.target.checked })} />
      Make its failing tests pass
    </label>
    <${Field} label="Repository">
      <input
        list="repositories"
        required
        placeholder="Its full path on the manager's machine"
        value=${order.repo}
        onInput=${(event) => change({ repo: event.target.value })}
        ...${AS_TYPED}
      />
    <//>
    <datalist id="repositories">${known.map((folder) => html`<option value=${folder} />`)}</datalist>
    <${Field} label="Check command" hint="One a line. The team works on a copy, and your files stay as they are until you apply its change.">
      <textarea
        class="mono"
        rows="1"
        placeholder="What its settings or its manifest say"
        value=${(order.check ?? []).join("\n")}
        onInput=${(event) => change({ check: event.target.value.split("\n") })}
        ...${AS_TYPED}
      />
    <//>`;
}
