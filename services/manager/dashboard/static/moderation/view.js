import { path, query } from "../core/api.js";
import { html } from "../core/preact.js";
import { useResource } from "../core/resource.js";
import { link } from "../core/router.js";
import { stylesheet } from "../core/styles.js";
import { useTeam } from "../core/team.js";
import { Button, Empty, Layers, Loaded } from "../ui/index.js";
import { AllowedPhrases } from "./allowed.js";
import { Flag } from "./flag.js";
import { Trial } from "./trial.js";

await stylesheet(import.meta.resolve("./moderation.css"));

const PAGE = 25;
const changesFlags = (event) => ["flag", "overturned", "reinstated", "deleted"].includes(event.kind) || event.data.review;

function Flags({ before }) {
  const resource = useResource(`/flags${query({ limit: PAGE + 1, before })}`, { refreshOn: changesFlags });
  const show = ({ flags }) => html`
    ${flags.slice(0, PAGE).map((flag) => html`<${Flag} key=${flag.message.id} flag=${flag} />`)}
    ${!flags.length &&
    html`<div class="card"><${Empty} icon="moderation" title="Nothing is flagged">Messages that moderation blocks or doubts are listed here.<//></div>`}
    ${flags.length > PAGE &&
    html`<${Button} href=${link(["moderation"], { before: flags[PAGE - 1].message.id })}>Older flags<//>`}
  `;
  return html`<section class="stack flags" aria-label="Flags">
    ${before && html`<${Button} href=${link(["moderation"])}>Back to the newest<//>`}
    <${Loaded} resource=${resource}>${show}<//>
  </section>`;
}

const OneFlag = ({ id }) =>
  html`<section class="stack flags" aria-label="Flags">
    <${Loaded} resource=${useResource(path`/flags/${id}`, { refreshOn: changesFlags })}>${(flag) => html`<${Flag} key=${id} flag=${flag} />`}<//>
    <${Button} href=${link(["moderation"])}>All flags<//>
  </section>`;

export function Moderation({ params }) {
  const { status } = useTeam();
  return html`<div class="page">
    <h1>Moderation</h1>
    <div class="moderation">
      <aside class="stack">
        <${Trial} />
        <${AllowedPhrases} />
        ${status && html`<section class="card stack tight layers"><h2>Layers</h2><${Layers} moderation=${status.moderation} /></section>`}
      </aside>
      ${params.flag ? html`<${OneFlag} id=${params.flag} />` : html`<${Flags} before=${params.before} />`}
    </div>
  </div>`;
}
