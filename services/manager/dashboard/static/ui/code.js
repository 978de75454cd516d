import { classes, html, useEffect, useLayoutEffect, useRef } from "../core/preact.js";
import { CopyButton } from "./controls.js";

// Past this, colours would hold the page up.
const MOST_HIGHLIGHTED = 30_000;

async function highlight(element, text, language) {
  const [{ default: highlighter }, { sanitised }] = await Promise.all([import("../vendor/highlight.js/highlight.min.js"), import("./sanitise.js")]);
  if (highlighter.getLanguage(language) && element.textContent === text) {
    element.replaceChildren(sanitised(highlighter.highlight(text, { language }).value));
  }
}

/** Source code. Its language is `language`, or comes from the ending of the file's `name`. */
export function Code({ text, name, language = name?.split(".").pop(), numbered = false }) {
  const code = useRef();
  useLayoutEffect(() => void (code.current.textContent = text), [text, language]);
  useEffect(() => {
    // While the manager is away the highlighter cannot be loaded, and the code stays plain.
    if (language && text.length <= MOST_HIGHLIGHTED) highlight(code.current, text, language).catch(() => {});
  }, [text, language]);
  const numbers = numbered && text.replace(/\n$/, "").split("\n").map((_, index) => index + 1).join("\n");
  return html`<div class="code">
    <pre tabindex="0">${numbers && html`<span class="numbers" aria-hidden="true">${numbers}</span>`}<code ref=${code} /></pre>
    <${CopyButton} text=${text} />
  </div>`;
}

/** What a program printed, wrapped, in a box that scrolls. */
export const Output = ({ text, class: extra }) =>
  html`<div class=${classes("code output", extra)}><pre tabindex="0">${text}</pre><${CopyButton} text=${text} /></div>`;
