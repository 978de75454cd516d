import { html } from "../core/preact.js";
import { link } from "../core/router.js";
import { Button, Loaded, Time } from "../ui/index.js";
import { startOver } from "./draft.js";
import { PHASES, Status } from "./words.js";

const Entry = ({ build, isCurrent }) =>
  html`<li>
    <a href=${link(["builds", build.id])} aria-current=${isCurrent ? "page" : undefined}>
      <strong class="clip">${build.project}</strong>
      <${Status} build=${build} />
      <small class="clip">${build.phase ? `${PHASES[build.phase]} alone` : build.headline}</small>
      ${build.orderedAt && html`<${Time} at=${build.orderedAt} />`}
    </a>
  </li>`;

export const BuildList = ({ builds, current }) =>
  html`<nav class="build-list stack tight" aria-label="Latest builds">
    <div class="row spread">
      <h2>Builds</h2>
      <${Button} small icon="plus" onClick=${startOver}>New build<//>
    </div>
    <${Loaded} resource=${builds}>
      ${(latest) =>
        latest.length
          ? html`<ul>
              ${latest.map((build) => html`<${Entry} key=${build.id} build=${build} isCurrent=${build.id === current} />`)}
            </ul>`
          : html`<p class="muted">Nothing has been built yet.</p>`}
    <//>
  </nav>`;
