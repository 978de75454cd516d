// Light or dark: the system's choice, until the user picks the other.

import { html } from "../core/preact.js";
import { Button } from "../ui/controls.js";

const THEME = "homecrew-theme";
const { style } = document.documentElement;
style.colorScheme = localStorage.getItem(THEME) ?? "";

function toggle() {
  const opposite = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  style.colorScheme = style.colorScheme === opposite ? "" : opposite;
  localStorage.setItem(THEME, style.colorScheme);
}

export const ThemeButton = () =>
  html`<${Button} kind="quiet" icon="theme" label="Switch between light and dark" onClick=${toggle} />`;
