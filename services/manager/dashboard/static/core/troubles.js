// What is wrong with the team, in the manager's own words, which say what to do.

import { connection } from "./events.js";
import { membersOf, refreshStatus, status } from "./team.js";

const PAUSE_MS = 5000;
const PAUSE_IN_TROUBLE_MS = 2000;
const SHUT_DOWN = "It answers nobody until you reinstate it, on its card under Team.";
const list = new Intl.ListFormat("en");

/** Members with the same cause share one trouble. */
function byCause(members, field) {
  const causes = new Set(members.map((member) => member[field]).filter(Boolean));
  return [...causes].map((text) => ({ text, who: members.filter((member) => member[field] === text) }));
}

/** Each has a `tone`, a `title`, a `text`, and in `who` the members that it keeps from answering. */
export function troublesOf(answer) {
  if (!answer) return [];
  const members = membersOf(answer);
  const names = (who) => (members.every((one) => who.includes(one) || one.error) && who.length > 1 ? "The team" : list.format(who.map((one) => one.name)));
  const { downloading, recordingsError } = answer.manager;
  const modelless = byCause(members, "modelError").map((one) => ({ ...one, title: `${names(one.who)} cannot reach a model` }));
  const download = {
    tone: "accent",
    title: "A model is being downloaded",
    text: "Where it was started, you can see how far it is. This page will notice the end.",
    isDownload: true,
    who: modelless.flatMap((one) => one.who),
  };
  return [
    ...(downloading ? [download] : modelless),
    ...byCause(members, "error").map((one) => ({ ...one, title: `${names(one.who)} is offline` })),
    ...members.filter((one) => one.status === "shutdown").map((one) => ({ title: `${one.name} is shut down`, text: SHUT_DOWN, who: [one], isFinal: true })),
    ...(recordingsError ? [{ title: "The text recordings are behind", text: recordingsError }] : []),
    ...Object.entries(answer.moderation).flatMap(layerTrouble),
  ].map((trouble) => ({ tone: "warn", who: [], ...trouble }));
}

function layerTrouble([layer, state]) {
  if (state === "ready" || state === "off") return [];
  if (state !== "loading") return [{ title: `The ${layer} is not working`, text: state }];
  return [{ tone: "accent", title: `The ${layer} is on its way`, text: "The other layers moderate until it is loaded." }];
}

// Nothing tells the manager that a server has gone or is back, so a page that is being looked at keeps asking.
let timer;
status.subscribe(function askAgain(answer) {
  clearTimeout(timer);
  timer = setTimeout(() => {
    if (connection.get() === "open" && !document.hidden) refreshStatus();
    askAgain(answer);
  }, troublesOf(answer).some((trouble) => !trouble.isFinal) ? PAUSE_IN_TROUBLE_MS : PAUSE_MS);
});
