// Builds: the list at the side, and beside it one build or the form for a new one.

import { lazy } from "../core/lazy.js";
import { classes, html, useLayoutEffect, useRef } from "../core/preact.js";
import { useResource } from "../core/resource.js";
import { stylesheet } from "../core/styles.js";
import { BuildPage } from "./build.js";
import { BuildList } from "./list.js";

const OrderForm = lazy(() => import("./form.js"), "OrderForm");

await stylesheet(import.meta.resolve("./builds.css"));

export function Builds({ parts: [id], params }) {
  const builds = useResource("/builds", { refreshOn: (event) => ["build", "deleted"].includes(event.kind) });
  const page = useRef();
  useLayoutEffect(() => page.current.closest("main").scrollTo(0, 0), [id]);
  return html`<div class=${classes("page builds", id && "has-build")} ref=${page}>
    ${id
      ? html`<${BuildPage} key=${id} id=${id} params=${params} others=${builds.data ?? []} />`
      : html`<${OrderForm} phase=${params.phase} />`}
    <${BuildList} builds=${builds} current=${id} />
  </div>`;
}
