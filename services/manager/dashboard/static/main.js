import { follow } from "./core/events.js";
import { html, render } from "./core/preact.js";
import { App } from "./shell/app.js";

follow();
render(html`<${App} />`, document.body);
