// Giving a member or the whole team another model, and following its download.

import { api } from "../core/api.js";
import { number } from "../core/format.js";
import { html, useEffect, useState } from "../core/preact.js";
import { useResource } from "../core/resource.js";
import { Advice, Button, Dialog, ErrorState, Field, Notice, toast } from "../ui/index.js";

const PAUSE_MS = 700;
const megabytes = (bytes) => `${number(Math.round(bytes / 1e6))} MB`;

export function useModels() {
  const models = useResource("/models", { refreshOn: ({ kind }) => ["model", "download"].includes(kind) });
  const download = models.data?.download;
  useEffect(() => {
    const timer = download && !download.error && setTimeout(models.reload, PAUSE_MS);
    return () => clearTimeout(timer);
  }, [download]);
  return models;
}

export function Download({ download: { model, text, done, total, error }, onEnd }) {
  const end = html`<${Button} small onClick=${() => api.delete("/models/download").then(onEnd)}>${error ? "Dismiss" : "Cancel"}<//>`;
  if (error) return html`<${Notice} tone="bad" title=${`${model} was not downloaded`} action=${end}><${Advice} text=${error} /><//>`;
  return html`<${Notice} tone="accent" title=${`Downloading ${model}`} action=${end}>
    <p>${total ? `${megabytes(done)} of ${megabytes(total)}` : text}</p>
    ${total ? html`<progress aria-label="Download" max=${total} value=${done} />` : html`<progress aria-label="Download" />`}
  <//>`;
}

/** Without a `member` it is for all. */
export function ModelDialog({ member, models, onClose }) {
  const affected = member ? [models.members[member.id]] : Object.values(models.members);
  const installed = affected[0].installed.filter((name) => affected.every((one) => one.installed.includes(name)));
  const [[chosen, choose], [other, setOther], [error, setError]] = [useState(member?.model), useState(""), useState()];
  const isOther = !installed.includes(chosen) && chosen !== undefined;
  async function put(choice) {
    const { download } = await api.put("/models", { members: member?.id, ...choice });
    if (!download) toast("The next message goes to that model.");
    onClose();
  }
  function submit(event) {
    event.preventDefault();
    put(isOther ? { model: other, download: true } : { model: chosen }).catch(setError);
  }
  const option = (name, label, checked) => html`<label key=${name} class="model-option">
    <input type="radio" name="model" required checked=${checked} onChange=${() => choose(name)} />${label}
  </label>`;
  return html`<${Dialog} title=${`A model for ${member?.name ?? "the whole team"}`} onClose=${onClose}>
    <form class="stack" onSubmit=${submit}>
      <div class="stack tight" role="radiogroup" aria-label="Model">
        ${installed.map((name) => option(name, html`<span class="mono">${name}</span>`, name === chosen))}
        ${option("", "Download another", isOther)}
      </div>
      ${isOther &&
      html`<${Field} label="Its name" hint="From Ollama's library, such as qwen2.5-coder:7b; a Hugging Face repository; or the full path of a GGUF file. It may take several GB.">
        <input required autocomplete="off" autocapitalize="none" spellcheck=${false} value=${other} onInput=${(event) => setOther(event.target.value)} />
      <//>`}
      ${error ? html`<${ErrorState} error=${error} />` : affected[0].error && html`<${Notice} tone="warn"><${Advice} text=${affected[0].error} /><//>`}
      <div class="row end">
        ${affected.some((one) => one.picked) && html`<${Button} kind="quiet" onClick=${() => put({})}>Back to the settings<//>`}
        <${Button} kind="primary" type="submit">${isOther ? "Download and use" : "Use it"}<//>
      </div>
    </form>
  <//>`;
}
