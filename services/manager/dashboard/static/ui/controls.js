import { exactly, when } from "../core/format.js";
import { classes, html, useState } from "../core/preact.js";
import { Icon } from "./icons.js";
import { toast } from "./toasts.js";

let lastClicked;

/**
 * `kind` is "primary", "danger" or "quiet". With `href` it is a link. `label` names one that has only an icon.
 * While an async `onClick` runs it takes no more clicks, and a failure shows as a toast.
 */
export function Button({ kind, small, icon, label, href, onClick, children, class: extra, ...rest }) {
  const [isBusy, setBusy] = useState(false);
  async function click(event) {
    // The second click of a double click must not land on the button that the first has put in its place.
    const isStray = event.detail > 1 && event.currentTarget.textContent !== lastClicked;
    if (isBusy || isStray) return;
    lastClicked = event.currentTarget.textContent;
    setBusy(true);
    try {
      await onClick?.(event);
    } catch (error) {
      toast(error.message, "bad");
    } finally {
      setBusy(false);
    }
  }
  const shared = {
    class: classes("button", kind, small && "small", !children && "icon-only", extra),
    "aria-label": label,
    title: label,
    ...rest,
  };
  const content = html`${icon && html`<${Icon} name=${icon} />`}${children && html`<span>${children}</span>`}`;
  return href
    ? html`<a href=${href} ...${shared}>${content}</a>`
    : html`<button type="button" aria-busy=${isBusy} onClick=${click} ...${shared}>${content}</button>`;
}

export function CopyButton({ text }) {
  // Browsers give the clipboard only to pages on localhost or HTTPS.
  if (!navigator.clipboard) return null;
  const copy = () => navigator.clipboard.writeText(text).then(() => toast("Copied."));
  return html`<${Button} kind="quiet" small icon="copy" label="Copy" class="copy" onClick=${copy} />`;
}

/** `tone` is "good", "warn", "bad" or "accent". */
export const Badge = ({ tone, dot, children, ...rest }) =>
  html`<span class=${classes("badge", tone, dot && "dot")} ...${rest}>${children}</span>`;

export const Field = ({ label, hint, children }) =>
  html`<label class="field"><span>${label}</span>${children}${hint && html`<small>${hint}</small>`}</label>`;

/** Named values, from an object. One that is null, undefined or false is left out. */
export function Facts({ of }) {
  const given = Object.entries(of).filter(([, value]) => (value ?? false) !== false);
  return html`<dl class="facts">
    ${given.map(([name, value]) => html`<div key=${name}><dt>${name}</dt><dd>${value}</dd></div>`)}
  </dl>`;
}

export const Time = ({ at }) => html`<time datetime=${at} title=${exactly(at)}>${when(at)}</time>`;
