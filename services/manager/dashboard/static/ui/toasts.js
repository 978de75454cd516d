import { classes, html } from "../core/preact.js";
import { store, useStore } from "../core/store.js";
import { Advice } from "./advice.js";

const shown = store([]);

/** A passing note. With the tone "bad" it stays long enough to be acted on. */
export function toast(text, tone) {
  const note = { text, tone };
  shown.set([...shown.get().filter((other) => other.text !== text), note]);
  setTimeout(() => shown.set(shown.get().filter((other) => other !== note)), tone === "bad" ? 12_000 : 3000);
}

export const Toasts = () =>
  html`<div class="toasts" role="status">
    ${useStore(shown).map(
      ({ text, tone }) => html`<p key=${text} class=${classes("toast", tone)}><${Advice} text=${text} /></p>`,
    )}
  </div>`;
