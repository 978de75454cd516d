import { html, useState } from "../core/preact.js";
import { Icon } from "../ui/index.js";

/** A line that opens. Its child is a function, called only while it is open. Without one it is a plain line. */
export function Fold({ title, open = false, children }) {
  const [isOpen, setOpen] = useState(Boolean(open));
  if (!children) return html`<div class="fold-title">${title}</div>`;
  return html`<details class="fold" open=${isOpen} onToggle=${(event) => setOpen(event.currentTarget.open)}>
    <summary class="fold-title">${title}<${Icon} name="back" /></summary>
    ${isOpen && html`<div class="stack tight">${children()}</div>`}
  </details>`;
}
