import { html } from "../core/preact.js";
import { link } from "../core/router.js";
import { Button, Loaded, Time } from "../ui/index.js";
import { openNew } from "./draft.js";
import { PHASES, Status } from "./words.js";

const Entry = ({ build, isCurrent }) =>
  html`<li>
    <a href=${link(["builds", build.id])} aria-current=${isCurrent ? "page" : undefined}>
      <strong class="clip">${build.project}</strong>
      <${Status} build=${build} />
      <small class="clip">${build.phase ? `${PHASES[build.phase]} alone` : build.headline}</small>
      <${Time} at=${build.orderedAt} />
    </a>
  </li>`;

export function BuildList({ builds, current }) {
  const open = builds.data?.find((build) => [build.id, build.project].includes(current));
  return html`<nav class="build-list stack tight" aria-label="Latest builds">
    <div class="row spread">
      <h2>Builds</h2>
      ${current && html`<${Button} small icon="plus" onClick=${openNew}>New build<//>`}
    </div>
    <${Loaded} resource=${builds}>
      ${(latest) =>
        latest.length
          ? html`<ul>${latest.map((build) => html`<${Entry} key=${build.id} build=${build} isCurrent=${build === open} />`)}</ul>`
          : html`<p class="muted">Nothing has been built yet.</p>`}
    <//>
  </nav>`;
}
