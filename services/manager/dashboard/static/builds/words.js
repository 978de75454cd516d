// How the API's names read on the page.

import { duration, number } from "../core/format.js";
import { html } from "../core/preact.js";
import { Badge } from "../ui/index.js";

export const PHASES = { generate: "Generate", verify: "Verify", test: "Tests" };
export const LANGUAGES = { python: "Python", java: "Java", web: "Web page" };
export const TONES = { verified: "good", unverified: "warn", failed: "bad", interrupted: "warn", running: "accent" };
export const BASES = {
  user_tests: "your tests",
  examples: "the examples in the request",
  team_tests: "tests that the team wrote",
  starts: "the fact that it starts",
  nothing: "no test of its behaviour",
};

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const isOver = (build) => !["queued", "running"].includes(build.status);

export const Status = ({ build }) =>
  build.question
    ? html`<${Badge} tone="warn" dot>Needs your answer<//>`
    : html`<${Badge} tone=${TONES[build.status]} dot=${!isOver(build)}>${capital(build.status)}<//>`;

/** Those that are known only at the end are false until then. */
export function figuresOf(build) {
  const [usage, models] = [build.usage, [...new Set(build.models.map((part) => part.model))]];
  return {
    Time: isOver(build) && duration(usage.seconds),
    Rounds: number(usage.rounds),
    Turns: number(usage.turns),
    "Tool calls": number(usage.toolCalls),
    Files: isOver(build) && number(usage.files),
    Lines: isOver(build) && number(usage.lines),
    "Tokens read": number(usage.promptTokens),
    "Tokens written": number(usage.replyTokens),
    Models: models.length > 0 && html`<span class="models">${models.join(", ")}</span>`,
  };
}

/** "Round test 2: ..." is "Tests 2". */
export const roundName = ({ text }) =>
  text.replace(/^Round (\w+) (\d+).*/s, (_, phase, n) => (phase in PHASES ? `${PHASES[phase]} ${n}` : "With the new tests"));

/** For `refreshOn`: the events after which a build's files may be different. */
export const changesFiles = (build) => (event) =>
  event.kind === "build" && event.threadId === build.id && Boolean(event.data.round || isOver(event.data));
