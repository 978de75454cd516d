// The project's files as a build left them.

import { api, path, request } from "../core/api.js";
import { number } from "../core/format.js";
import { html, useLayoutEffect, useRef } from "../core/preact.js";
import { useResource } from "../core/resource.js";
import { link } from "../core/router.js";
import { Badge, Button, Code, Empty, Loaded } from "../ui/index.js";
import { changesFiles } from "./words.js";

export const LARGEST_SHOWN = 500_000;
export const fileAddress = (build, name) => path`/builds/${build.id}/files/${name}`;
export const isProgram = (file) => /\.(py|java|html)$/.test(file.path) && !/test/i.test(file.path);

const size = (bytes) => (bytes < 1000 ? `${bytes} B` : `${number(bytes / 1000)} kB`);

/** { text }, { picture }, or neither. */
export async function contentAt(address) {
  const blob = await (await request("GET", address)).blob();
  try {
    return { text: new TextDecoder("utf-8", { fatal: true }).decode(await blob.arrayBuffer()) };
  } catch {
    return { picture: await createImageBitmap(blob).catch(() => undefined) };
  }
}

function Picture({ picture, name }) {
  const canvas = useRef();
  useLayoutEffect(() => canvas.current.getContext("2d").drawImage(picture, 0, 0), [picture]);
  return html`<canvas ref=${canvas} width=${picture.width} height=${picture.height} role="img" aria-label=${name} />`;
}

function Content({ build, file }) {
  const address = fileAddress(build, file.path);
  const isShown = file.size <= LARGEST_SHOWN;
  const content = useResource(isShown ? address : null, { load: contentAt, refreshOn: changesFiles(build) });
  const save = () => api.download(address, file.path.split("/").pop());
  const shown = ({ text, picture }) => {
    if (text !== undefined) return html`<${Code} text=${text} name=${file.path} numbered />`;
    return picture ? html`<${Picture} picture=${picture} name=${file.path} />` : html`<p class="muted">This is not text.</p>`;
  };
  return html`<section class="stack tight" aria-label=${file.path}>
    <div class="row spread">
      <span class="mono">${file.path} <small>${size(file.size)}</small></span>
      <${Button} kind="quiet" small icon="download" label=${`Save ${file.path}`} onClick=${save} />
    </div>
    ${isShown ? html`<${Loaded} resource=${content}>${shown}<//>` : html`<p class="muted">This is too large to show.</p>`}
  </section>`;
}

function Browser({ build, files, params }) {
  const open = files.find((file) => file.path === params.file) ?? files.find((file) => file.change && isProgram(file)) ?? files[0];
  return html`<div class="build-files">
    <ul aria-label="Files">
      ${files.map(
        (file) => html`<li key=${file.path}>
          <a href=${link(["builds", build.id], { ...params, file: file.path })} aria-current=${file === open ? "true" : undefined}>
            <span class="mono clip" title=${file.path}>${file.path}</span>
            ${file.change && html`<${Badge}>${file.change}<//>`}
          </a>
        </li>`,
      )}
    </ul>
    <${Content} build=${build} file=${open} />
  </div>`;
}

export function Files({ build, params }) {
  return html`<${Loaded} resource=${useResource(path`/builds/${build.id}/files`, { refreshOn: changesFiles(build) })}>
    ${(files) =>
      files.length
        ? html`<${Browser} build=${build} files=${files} params=${params} />`
        : html`<${Empty} icon="file" title="No files"><p>They appear as each round ends.</p><//>`}
  <//>`;
}
