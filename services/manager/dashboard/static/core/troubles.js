// What is wrong with the team, in the manager's own words, which say what to do.

import { connection } from "./events.js";
import { membersOf, refreshStatus, status } from "./team.js";

const LONGEST_PAUSE_MS = 30_000;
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
    text: "The terminal that started the download shows how far it is. Leave it running; this page will notice the end.",
    who: modelless.flatMap((one) => one.who),
  };
  return [
    ...(downloading ? [download] : modelless),
    ...byCause(members, "error").map((one) => ({ ...one, title: `${names(one.who)} is offline` })),
    ...(recordingsError ? [{ title: "The text recordings are behind", text: recordingsError }] : []),
    ...Object.entries(answer.moderation).flatMap(layerTrouble),
  ].map((trouble) => ({ tone: "warn", who: [], ...trouble }));
}

function layerTrouble([layer, state]) {
  if (state === "ready" || state === "off") return [];
  if (state !== "loading") return [{ title: `The ${layer} is not working`, text: state }];
  return [{ tone: "accent", title: `The ${layer} is on its way`, text: "The other layers moderate until it is loaded." }];
}

// Nothing tells the manager that a server is back, so the page asks again, but only while something is wrong.
let pause = 0;
let timer;
status.subscribe((answer) => {
  clearTimeout(timer);
  pause = troublesOf(answer).length ? Math.min(pause * 1.5 || 1000, LONGEST_PAUSE_MS) : 0;
  if (pause) timer = setTimeout(() => connection.get() === "open" && !document.hidden && refreshStatus(), pause);
});
