// Phrases that every layer skips.

import { api, path, query } from "../core/api.js";
import { html, useState } from "../core/preact.js";
import { useResource } from "../core/resource.js";
import { Button, Dialog, ErrorState, Field, toast } from "../ui/index.js";

/** `flag` is one with its text. */
export function Allowing({ flag, onClose }) {
  const [error, setError] = useState();
  async function allow(phrase) {
    await api.post("/allowed", { phrase });
    await api.post(path`/flags/${flag.message.id}/overturn`);
    toast("That phrase is allowed now.");
    onClose();
  }
  function submit(event) {
    event.preventDefault();
    allow(event.target.elements.phrase.value).catch(setError);
  }
  return html`<${Dialog} title="Allow a phrase" onClose=${onClose}>
    <form class="stack" onSubmit=${submit}>
      <${Field} label="Phrase" hint="Every layer skips it from now on, whoever writes it. The more words, the less else gets through. This flag is overturned too.">
        <textarea name="phrase" rows="2" required maxlength="2000" autofocus defaultValue=${flag.trigger ?? ""} />
      <//>
      ${error && html`<${ErrorState} error=${error} />`}
      <div class="row end"><${Button} onClick=${onClose}>Cancel<//><${Button} kind="primary" type="submit">Allow<//></div>
    </form>
  <//>`;
}

export function AllowedPhrases() {
  const { phrases = [] } = useResource("/allowed", { refreshOn: ({ kind }) => ["allowed", "disallowed"].includes(kind) }).data ?? {};
  const row = (phrase) => html`<div key=${phrase} class="allowed-phrase">
    <span>${phrase}</span>
    <${Button} kind="quiet" small icon="close" label="Take it off the list" onClick=${() => api.delete(`/allowed${query({ phrase })}`)} />
  </div>`;
  return phrases.length > 0 && html`<details class="card"><summary>Allowed phrases (${phrases.length})</summary>${phrases.map(row)}</details>`;
}
