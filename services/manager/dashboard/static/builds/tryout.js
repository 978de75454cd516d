// A web project, running. The manager serves it shut off from everything else.

import { api, path } from "../core/api.js";
import { html, useState } from "../core/preact.js";
import { useResource } from "../core/resource.js";
import { Button, Empty, Loaded } from "../ui/index.js";
import { changesFiles } from "./words.js";

function Frame({ build }) {
  const [loads, setLoads] = useState(0);
  const tryout = useResource(path`/builds/${build.id}/tryout`, { load: api.post, refreshOn: changesFiles(build) });
  return html`<${Loaded} resource=${tryout}>
    ${({ url }) => html`<div class="row spread">
        <small>The page can reach neither the network nor Homecrew. What it stores lasts as long as this tab.</small>
        <div class="row">
          <${Button} small icon="refresh" onClick=${() => setLoads(loads + 1)}>Reload<//>
          <${Button} small href=${url} target="_blank" rel="noopener">Open in a tab<//>
        </div>
      </div>
      <iframe key=${url + loads} class="tryout" title=${`Preview of ${build.project}`} src=${url} />`}
  <//>`;
}

export function Tryout({ build }) {
  return html`<${Loaded} resource=${useResource(path`/builds/${build.id}/files`, { refreshOn: changesFiles(build) })}>
    ${(files) =>
      files.some((file) => file.path.endsWith(".html"))
        ? html`<${Frame} build=${build} />`
        : html`<${Empty} icon="eye" title="No page"><p>It can be tried here once one is written.</p><//>`}
  <//>`;
}
