import { html } from "../core/preact.js";
import { refreshStatus } from "../core/team.js";
import { Advice } from "./advice.js";
import { Button } from "./controls.js";
import { Notice } from "./states.js";

export function Trouble({ trouble: { tone, title, text, isFinal } }) {
  const again = html`<${Button} small onClick=${refreshStatus}>Check again<//>`;
  return html`<${Notice} tone=${tone} title=${title} action=${tone === "warn" && !isFinal && again}><${Advice} text=${text} /><//>`;
}
