// What happens in a thread beside its messages.

import { count } from "../core/format.js";
import { classes, html } from "../core/preact.js";
import { link } from "../core/router.js";
import { useTeam } from "../core/team.js";
import { Advice } from "../ui/index.js";
import { Unfinished } from "./message.js";
import { Offers } from "./offers.js";

const ABANDONED = "The reply was abandoned.";
const ENDINGS = {
  decision: "The discussion ended with a decision.",
  repetition: "The discussion ended, since it had begun to repeat itself.",
  limit: "The discussion ended after its last turn.",
  stopped: "The discussion was stopped.",
  failure: "The discussion broke off.",
};

/** For each kind of event that is not a message: its words, and their tone. */
const NOTES = {
  failure: ({ error }, name) => (error === ABANDONED ? [`${name} was interrupted.`] : [`${name} did not answer. ${error}`, "warn"]),
  warning: (data, name) => [`${name} has strike ${data.warningCount} of ${data.maxWarnings}. ${data.reason}`, "bad"],
  shutdown: (data, name) => [`${name} is shut down.`, "bad"],
  overturned: () => ["A flag was overturned."],
  summary: (data) => [`In short: ${data.text}`],
  recap: (data) => [`The agents now see a summary in place of the first ${count(data.messages, "message")}.`],
  discussion: (data) => [[ENDINGS[data.ending], data.text].filter(Boolean).join(" "), data.text && "warn"],
  build: (data) => [data.text],
};

// The tally comes with the direction that asks the Overseer to rule.
const votesOf = ({ message }) => message?.cue && message.from === "manager" && message.metadata?.votes;
const tally = ({ accept, reject, unclear }) => `Votes: ${accept} for, ${reject} against${unclear ? `, ${unclear} unclear` : ""}.`;

export const isNote = (event) => event.kind in NOTES || Boolean(votesOf(event));

export function Note({ event, offers }) {
  const { kind, data, threadId } = event;
  const name = useTeam().nameOf(data.agent ?? "");
  const [text, tone] = votesOf(event) ? [tally(votesOf(event)), "accent"] : NOTES[kind](data, name);
  return html`${data.partial && html`<${Unfinished} from=${data.agent} text=${data.partial} />`}
    <div class=${classes("note", tone)}>
      ${kind === "build" && html`<a href=${link(["builds", threadId])}>Build</a>`}
      <p><${Advice} text=${text} /></p>
      <${Offers} offers=${offers} />
    </div>`;
}
