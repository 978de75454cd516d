import { hasToken, unlock } from "../core/api.js";
import { html, useLayoutEffect, useRef } from "../core/preact.js";
import { Button, Field } from "../ui/controls.js";
import { Notice } from "../ui/states.js";

export function Unlock() {
  const input = useRef();
  useLayoutEffect(() => input.current.focus(), []);
  function submit(event) {
    event.preventDefault();
    unlock(input.current.value.trim());
  }
  return html`<form class="unlock card stack" onSubmit=${submit}>
    <h1>This team needs its token</h1>
    <p class="muted">It is the value of <code>HOMECREW_TOKEN</code> where the manager runs. Only this tab keeps it.</p>
    ${hasToken() && html`<${Notice} tone="bad">The manager did not accept that token.<//>`}
    <${Field} label="Token">
      <input ref=${input} type="password" autocomplete="current-password" required pattern="[ -~]+" title="A token has only ASCII characters." />
    <//>
    <${Button} kind="primary" type="submit">Open the dashboard<//>
  </form>`;
}
