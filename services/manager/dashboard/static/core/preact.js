// Preact, its hooks, and `html` templates. Whatever a template is given stays text.

import htm from "../vendor/htm/htm.mjs";
import { h } from "../vendor/preact/preact.mjs";

export * from "../vendor/preact/hooks.mjs";
export { Fragment, render } from "../vendor/preact/preact.mjs";
export const html = htm.bind(h);

/** A class attribute from those names that are not false. */
export const classes = (...names) => names.filter(Boolean).join(" ");
