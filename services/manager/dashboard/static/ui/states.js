// What stands in the place of content: nothing yet, a failure, or a word of warning.

import { classes, html } from "../core/preact.js";
import { Advice } from "./advice.js";
import { Button } from "./controls.js";
import { Icon } from "./icons.js";

export const Empty = ({ icon, title, children }) =>
  html`<div class="empty">${icon && html`<${Icon} name=${icon} />`}<h2>${title}</h2>${children}</div>`;

/** `tone` is "good", "warn" or "bad". `action` is a button to put beside the text. */
export function Notice({ tone, title, action, children }) {
  const icon = { good: "check", warn: "alert", bad: "alert" }[tone] ?? "info";
  return html`<div class=${classes("notice", tone)} role=${tone === "bad" ? "alert" : undefined}>
    <${Icon} name=${icon} />
    <div>${title && html`<strong>${title}</strong>`}${children}</div>
    ${action}
  </div>`;
}

export function ErrorState({ error, retry }) {
  const again = retry && html`<${Button} small onClick=${retry}>Try again<//>`;
  return html`<${Notice} tone="bad" action=${again}><${Advice} text=${error.message} /><//>`;
}

/** Shows what `useResource` returned: its error, or its data through the function given as the child. */
export function Loaded({ resource: { data, error, reload }, children }) {
  if (error) return html`<${ErrorState} error=${error} retry=${reload} />`;
  return data === undefined ? html`<p class="loading">Loading…</p>` : children(data);
}
