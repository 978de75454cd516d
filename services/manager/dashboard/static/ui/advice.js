import { html } from "../core/preact.js";

const OPTIONS = { test: "your own tests", "max-tokens": "the limit", "max-seconds": "the limit" };

/** The manager's advice may end with one of the command line's options, which a form does not have. */
export const withoutOptions = (text) =>
  text.replace(/(?<=, or (?:raise )?)--(test|max-tokens|max-seconds)(?=\.)/g, (_, option) => OPTIONS[option]);

/** One of the manager's texts, with the commands that it puts between backticks set as code. */
export const Advice = ({ text }) =>
  withoutOptions(text).split(/`([^`]+)`/).map((part, index) => (index % 2 ? html`<code>${part}</code>` : part));
