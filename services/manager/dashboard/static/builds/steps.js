// The course of a build: each reply with its prompt, each tool call, and each round with its checks and diff.

import { path } from "../core/api.js";
import { count, duration } from "../core/format.js";
import { classes, html } from "../core/preact.js";
import { useResource } from "../core/resource.js";
import { useTeam } from "../core/team.js";
import { Advice, Avatar, Badge, Button, ErrorState, Loaded, Output, Prompt } from "../ui/index.js";
import { RoundDiff } from "./changes.js";
import { Checks } from "./checks.js";
import { Fold } from "./fold.js";
import { roundName } from "./words.js";

/** The build's notes. One that asks an agent gains the `reply` that came. */
export function stepsOf(events) {
  const steps = [];
  for (const { id, at, kind, data, message } of events) {
    if (kind === "build") {
      steps.push({ ...data, id, at, text: data.agent ? data.text.slice(data.agent.length + 2) : data.text });
    } else if (kind === "message" && message.inReplyTo && message.metadata?.model) {
      const asked = steps.findLast((step) => step.agent && !step.calls);
      if (asked?.agent === message.from) asked.reply = message;
    }
  }
  return steps;
}

function ExactPrompt({ reply }) {
  return html`<${Loaded} resource=${useResource(path`/messages/${reply.id}`)}>
    ${({ prompt }) => (prompt ? html`<${Prompt} prompt=${prompt} />` : html`<p class="muted">No prompt was kept.</p>`)}
  <//>`;
}

function Asked({ step: { agent, text, reply } }) {
  const cost = reply && `${count(reply.metadata.replyTokens ?? 0, "token")} · ${duration(reply.metadata.seconds ?? 0)}`;
  const title = html`<${Avatar} id=${agent} />
    <span><strong>${useTeam().nameOf(agent)}</strong> ${text}</span>
    ${cost && html`<small>${cost}</small>`}`;
  const content = () =>
    html`<${Output} text=${reply.content} />
      <${Fold} title="The exact prompt">${() => html`<${ExactPrompt} reply=${reply} />`}<//>`;
  return html`<${Fold} title=${title}>${reply && content}<//>`;
}

const Calls = ({ step: { calls } }) =>
  calls.map(
    ({ name, argument = "", result }) => html`<${Fold} title=${html`<${Badge}>tool<//><span class="mono">${name}(${argument})</span>`}>
      ${result && (() => html`<${Output} text=${result} />`)}
    <//>`,
  );

function Round({ step, build }) {
  const { checks = [], round } = step;
  const faults = checks.filter((check) => !check.ok);
  const title = html`<${Badge} tone=${faults.length ? "bad" : "good"}>${roundName(step)}<//>
    <span>${faults.length ? faults.map((check) => check.summary).join(" ") : "Every check passes."}</span>`;
  return html`<${Fold} title=${title}>
    ${() => html`<${Checks} checks=${checks} opensFaults /><${RoundDiff} build=${build} round=${round} />`}
  <//>`;
}

const Remark = ({ step: { text, details } }) =>
  html`<${Fold} title=${html`<span class="muted"><${Advice} text=${text} /></span>`}>
    ${details && (() => html`<${Output} text=${details} />`)}
  <//>`;

export function Steps({ build, log, steps }) {
  if (log.error) return html`<${ErrorState} error=${log.error} retry=${log.reload} />`;
  return html`${log.hasEarlier && html`<${Button} small onClick=${log.loadEarlier}>Show earlier steps<//>`}
    <ol class="build-steps">
      ${steps.map((step) => {
        const Step = step.round ? Round : step.calls ? Calls : step.agent ? Asked : Remark;
        return html`<li key=${step.id} class=${classes(Step === Remark && "remark")}>
          <time datetime=${step.at}>${new Date(step.at).toLocaleTimeString()}</time>
          <div><${Step} step=${step} build=${build} /></div>
        </li>`;
      })}
    </ol>`;
}
