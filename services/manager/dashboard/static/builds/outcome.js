// What a build is doing now, or how it ended and on what evidence.

import { live } from "../core/events.js";
import { classes, html } from "../core/preact.js";
import { useStore } from "../core/store.js";
import { useTeam } from "../core/team.js";
import { Advice, Avatar, Facts, Notice } from "../ui/index.js";
import { Checks } from "./checks.js";
import { BASES, figuresOf, isOver, TONES } from "./words.js";

const LINES_SHOWN = 6;

function Progress({ build, latest }) {
  const { nameOf } = useTeam();
  const writing = useStore(live).drafts.find((draft) => draft.threadId === build.id);
  const isAsked = latest?.agent && !latest.calls && !latest.reply;
  const doing = isAsked ? `${nameOf(latest.agent)}: ${latest.text}` : latest?.reply ? "Checking the reply…" : latest?.text;
  const lines = isAsked && writing?.text ? writing.text.trimEnd().split("\n").slice(-LINES_SHOWN) : [];
  return html`<div class="build-doing">
      ${isAsked && html`<${Avatar} id=${latest.agent} />`}
      <strong role="status">${doing ?? "Starting…"}</strong>
    </div>
    ${build.status === "running" && html`<pre class="build-draft" aria-hidden="true">${lines.join("\n")}</pre>`}`;
}

function Verdict({ build }) {
  const isJudged = ["verified", "unverified", "failed"].includes(build.status) && build.checks.length > 0;
  return html`<div>
      <h2 role="status">${build.summary || "It stopped before it was judged."}</h2>
      ${isJudged && html`<p class="muted">This rests on ${BASES[build.restsOn]}.</p>`}
    </div>
    ${build.error &&
    html`<${Notice} tone=${build.status === "failed" ? "bad" : undefined}><${Advice} text=${build.error} /><//>`}
    <${Checks} checks=${build.checks} basis=${isJudged && build.restsOn} opensFaults />
    ${build.report && html`<p class="muted plain">The Overseer's view, which decides nothing: ${build.report}</p>`}`;
}

export const Outcome = ({ build, latest }) =>
  html`<section class=${classes("card stack outcome", `is-${TONES[build.status]}`)} aria-label="Outcome">
    <${isOver(build) ? Verdict : Progress} build=${build} latest=${latest} />
    <${Facts} of=${figuresOf(build)} />
  </section>`;
