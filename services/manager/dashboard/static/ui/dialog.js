import { classes, html, useId, useLayoutEffect, useRef } from "../core/preact.js";
import { store, useStore } from "../core/store.js";
import { Button } from "./controls.js";

/** Open for as long as it is rendered. Escape, the cross and a click beside it call `onClose`. */
export function Dialog({ title, wide, onClose, children }) {
  const [dialog, titleId] = [useRef(), useId()];
  useLayoutEffect(() => {
    const [element, opener] = [dialog.current, document.activeElement];
    element.showModal();
    // With the focus in its body, the arrow keys scroll it.
    if (!element.querySelector("[autofocus]")) element.lastElementChild.focus();
    return () => {
      element.close();
      opener?.focus();
    };
  }, []);
  const closeIfOwn = (event) => event.target === dialog.current && onClose();
  return html`<dialog
    ref=${dialog}
    class=${classes(wide && "wide")}
    aria-labelledby=${titleId}
    onCancel=${closeIfOwn}
    onMouseDown=${closeIfOwn}
  >
    <header>
      <h2 id=${titleId}>${title}</h2>
      <${Button} kind="quiet" icon="close" label="Close" onClick=${onClose} />
    </header>
    <div class="stack" tabindex="-1">${children}</div>
  </dialog>`;
}

const question = store(null);

/** Resolves with whether the user chose `action`. */
export const confirm = ({ title, text, action, danger = false }) =>
  new Promise((resolve) => question.set({ title, text, action, danger, resolve }));

export function Confirmation() {
  const asked = useStore(question);
  if (!asked) return null;
  const answer = (isYes) => () => {
    question.set(null);
    asked.resolve(isYes);
  };
  return html`<${Dialog} title=${asked.title} onClose=${answer(false)}>
    <div>${asked.text}</div>
    <div class="row end">
      <${Button} onClick=${answer(false)} autofocus>Cancel<//>
      <${Button} kind=${asked.danger ? "danger" : "primary"} onClick=${answer(true)}>${asked.action}<//>
    </div>
  <//>`;
}
