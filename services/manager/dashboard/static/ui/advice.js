import { html } from "../core/preact.js";

/** One of the manager's texts, with the commands that it puts between backticks set as code. */
export const Advice = ({ text }) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? html`<code>${part}</code>` : part));
