// What a build is doing now, or how it ended and on what evidence.

import { live } from "../core/events.js";
import { classes, html } from "../core/preact.js";
import { useStore } from "../core/store.js";
import { useTeam } from "../core/team.js";
import { Advice, Avatar, Facts, Notice } from "../ui/index.js";
import { Checks } from "./checks.js";
import { NextSteps } from "./next.js";
import { Answered, Question } from "./question.js";
import { BASES, figuresOf, isOver, TONES } from "./words.js";

const LINES_SHOWN = 6;

function Progress({ build, steps }) {
  const { nameOf } = useTeam();
  const draft = useStore(live).drafts.find((one) => one.threadId === build.id);
  const { agent, calls, reply, text = "Starting…" } = steps.at(-1) ?? {};
  const isAsked = agent && !calls && !reply;
  const doing = isAsked ? `${nameOf(agent)}: ${text}` : reply ? "Checking the reply…" : text;
  const written = isAsked ? draft?.text : steps.findLast((step) => step.reply)?.reply.content;
  const lines = (written || "Waiting for the model…").replace(/^\n+/, "").trimEnd().split("\n");
  return html`<div class="build-doing">
      ${isAsked && html`<${Avatar} id=${agent} />`}
      <strong role="status">${doing}</strong>
    </div>
    ${build.status === "running" &&
    html`<pre class="build-draft" aria-hidden="true">${lines.slice(-LINES_SHOWN).join("\n")}</pre>`}`;
}

function Whereabouts({ build: { changed, applied, earlierApplied, branch, repo } }) {
  if (!changed.length || (applied && !repo)) return null;
  const before = earlierApplied ? "hold an earlier version" : "are as they were";
  const where = applied ? "The change is in your working tree." : `Your files ${before} until you apply the change.`;
  return html`<p class="muted">${where}${branch && html` Its branch is <code>${branch}</code>.`}</p>`;
}

function Verdict({ build }) {
  const isJudged = ["verified", "unverified", "failed"].includes(build.status) && build.checks.length > 0;
  return html`<div>
      <h2 role="status"><${Advice} text=${build.summary || "It stopped before it was judged."} /></h2>
      ${isJudged && html`<p class="muted">This rests on ${BASES[build.restsOn]}.</p>`}
    </div>
    ${build.error &&
    html`<${Notice} tone=${build.status === "failed" ? "bad" : undefined}><${Advice} text=${build.error} /><//>`}
    <${NextSteps} build=${build} />
    <${Checks} checks=${build.checks} basis=${isJudged && build.restsOn} opensFaults />
    ${build.places.length > 0 && html`<p class="muted">The fault is probably in: <span class="mono">${build.places.join(", ")}</span></p>`}
    ${build.places.length > 0 && build.tried && html`<p class="muted">Tried: ${build.tried}.</p>`}
    <${Whereabouts} build=${build} />
    <${Answered} build=${build} />
    ${build.report && html`<p class="muted plain">The Overseer's view, which decides nothing: ${build.report}</p>`}`;
}

export const Outcome = ({ build, steps }) =>
  html`<section class=${classes("card outcome", `is-${TONES[build.status]}`)} aria-label="Outcome">
    ${build.question
      ? html`<${Question} key=${build.question.id} build=${build} question=${build.question} />`
      : html`<div class="stack tight"><${isOver(build) ? Verdict : Progress} build=${build} steps=${steps} /></div>`}
    <${Facts} of=${figuresOf(build)} />
  </section>`;
