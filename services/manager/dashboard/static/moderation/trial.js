// The box in which any text can be tried.

import { api } from "../core/api.js";
import { html, useState } from "../core/preact.js";
import { Button, ErrorState, Verdict } from "../ui/index.js";

export function Trial() {
  const [text, setText] = useState("");
  const [result, setResult] = useState({});
  async function check() {
    const outcome = await api.post("/moderate", { content: text }).then(
      (verdict) => ({ verdict }),
      (error) => ({ error }),
    );
    setResult({ text, ...outcome });
  }
  // A verdict must not stand beside a text that it was not given for.
  const { verdict, error } = result.text === text ? result : {};
  return html`<section class="card stack tight">
    <h2><label for="trial">Try a text</label></h2>
    <textarea id="trial" rows="3" value=${text} onInput=${(event) => setText(event.target.value)} />
    <div class="row spread">
      <small>Not stored, and earns no strike.</small>
      <${Button} kind="primary" small disabled=${!text.trim()} onClick=${check}>Check<//>
    </div>
    <div role="status">${verdict && html`<${Verdict} verdict=${verdict} />`}${error && html`<${ErrorState} error=${error} />`}</div>
  </section>`;
}
