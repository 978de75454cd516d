// The list of threads beside one of them. A phone shows one side at a time.

import { classes, html } from "../core/preact.js";
import { stylesheet } from "../core/styles.js";
import { ThreadList } from "./list.js";
import { Start } from "./start.js";
import { Thread } from "./thread.js";

await Promise.all(["./layout.css", "./messages.css"].map((file) => stylesheet(import.meta.resolve(file))));

export function Conversations({ parts: [id], params }) {
  const isNew = !id || id === "new";
  return html`<div class=${classes("conversations", id && "is-open")}>
    <${ThreadList} current=${id} words=${params.q ?? ""} />
    ${isNew ? html`<${Start} key=${params.to} to=${params.to} isAsked=${Boolean(id)} />` : html`<${Thread} key=${id} id=${id} params=${params} />`}
  </div>`;
}
