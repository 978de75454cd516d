import { html } from "../core/preact.js";
import { useStore } from "../core/store.js";
import { status } from "../core/team.js";

/** One of the manager's texts. The commands between its backticks are set as code, as this user can type them. */
export function Advice({ text }) {
  const command = useStore(status)?.manager.command ?? "homecrew";
  const code = (part) => html`<code>${part.replace(/^homecrew(?= )/, () => command)}</code>`;
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? code(part) : part));
}
