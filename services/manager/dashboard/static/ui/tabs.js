import { html } from "../core/preact.js";

/** `tabs` is a list of { id, label }. Show the chosen tab's content after it. */
export function Tabs({ label, tabs, value, onChange }) {
  const place = Math.max(0, tabs.findIndex((tab) => tab.id === value));
  function move(event) {
    const wanted = { ArrowLeft: place - 1, ArrowRight: place + 1, Home: 0, End: -1 }[event.key];
    if (wanted === undefined) return;
    event.preventDefault();
    const next = (wanted + tabs.length) % tabs.length;
    event.currentTarget.children[next].focus();
    onChange(tabs[next].id);
  }
  return html`<div class="tabs" role="tablist" aria-label=${label} onKeyDown=${move}>
    ${tabs.map(
      (tab, index) => html`<button
        key=${tab.id}
        type="button"
        role="tab"
        aria-selected=${index === place}
        tabindex=${index === place ? 0 : -1}
        onClick=${() => onChange(tab.id)}
      >${tab.label}</button>`,
    )}
  </div>`;
}
