import { changesThreads, useEvents } from "../core/events.js";
import { count } from "../core/format.js";
import { html, useEffect, useState } from "../core/preact.js";
import { useResource } from "../core/resource.js";
import { link } from "../core/router.js";
import { stylesheet } from "../core/styles.js";
import { refreshStatus, useTeam } from "../core/team.js";
import { troublesOf } from "../core/troubles.js";
import { Button, Empty, Layers, Loaded, Time, Trouble } from "../ui/index.js";
import { Member } from "./member.js";
import { Download, ModelDialog, useModels } from "./models.js";

await stylesheet(import.meta.resolve("./team.css"));

function Machinery({ status }) {
  return html`<section class="card stack tight machinery" aria-label="Moderation and model servers">
    <h2>Moderation</h2>
    <${Layers} moderation=${status.moderation} />
    <h2>Model servers</h2>
    ${Object.entries(status.queues).map(
      ([server, { loads }]) =>
        html`<div class="row spread"><span class="mono clip">${server}</span><small>${count(loads, "model load")}</small></div>`,
    )}
  </section>`;
}

function Latest() {
  const latest = useResource("/threads?limit=5", { refreshOn: changesThreads });
  const row = (thread) => html`<a key=${thread.id} href=${link(["conversations", thread.id])}>
    <span class="clip">${thread.title || "Untitled"}</span><${Time} at=${thread.updatedAt} />
  </a>`;
  return html`<section class="stack tight">
    <h2>Latest conversations</h2>
    <${Loaded} resource=${latest}>
      ${({ threads }) => html`<div class="card latest">
        ${threads.length
          ? threads.map(row)
          : html`<${Empty} title="Nothing has been said yet">Ask one agent a question, or have the whole team discuss an idea.<//>`}
      </div>`}
    <//>
  </section>`;
}

export function Team() {
  const { status, members } = useTeam();
  const [models, [choosing, setChoosing]] = [useModels(), useState(null)];
  const { download, members: changeable = {} } = models.data ?? {};
  function choose(member) {
    models.reload();
    setChoosing({ member });
  }
  // Each reply changes its writer's figures.
  useEvents((event) => event.message && refreshStatus());
  useEffect(() => void (status && refreshStatus()), []);
  if (!status) return html`<p class="loading">Loading…</p>`;
  return html`<div class="page">
    <header class="row spread">
      <div><h1>Team</h1><small>Speed and replies count since the last start.</small></div>
      <div class="row">
        <${Button} disabled=${!models.data} onClick=${() => choose()}>One model for all<//>
        <${Button} kind="primary" icon="conversations" href=${link(["conversations", "new"], { to: "team" })}>Talk to the team<//>
      </div>
    </header>
    ${download && html`<${Download} download=${download} onEnd=${models.reload} />`}
    ${troublesOf(status).filter((trouble) => !(download && trouble.isDownload)).map((trouble) => html`<${Trouble} trouble=${trouble} />`)}
    <div class="members">
      ${members.map((member) => html`<${Member} key=${member.id} member=${member} usage=${status.usage[member.id]} onChooseModel=${member.id in changeable && (() => choose(member))} />`)}
      <${Machinery} status=${status} />
    </div>
    <${Latest} />
    ${choosing && models.data && html`<${ModelDialog} member=${choosing.member} models=${models.data} onClose=${() => setChoosing(null)} />`}
  </div>`;
}
