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

/** Browsers give the clipboard only to pages on localhost or HTTPS. Elsewhere the old command still works. */
async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  if (!isCopied) throw new Error("This browser does not let the page copy. Select the text instead.");
}

export const CopyButton = ({ text }) =>
  html`<${Button} kind="quiet" small icon="copy" label="Copy" class="copy" onClick=${() => copy(text).then(() => toast("Copied."))} />`;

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
