// The order that is being written. It outlasts a look at another view, and a reload.

import { api, path } from "../core/api.js";
import { go, link } from "../core/router.js";
import { store } from "../core/store.js";
import { confirm } from "../ui/index.js";

const KEY = "homecrew-order";
// Test files can be larger than the browser's allowance.
const MOST_KEPT = 2_000_000;
const BLANK = { request: "", project: "", prompts: {}, agents: {}, tests: {} };

export const draft = store(JSON.parse(sessionStorage.getItem(KEY)) ?? BLANK);
draft.subscribe((order) => {
  const text = JSON.stringify(order);
  sessionStorage.setItem(KEY, text.length <= MOST_KEPT ? text : JSON.stringify({ ...order, tests: {} }));
});

// The form as it was last filled in for the user. Anything else is their work.
let offered = BLANK;
const hasWork = () => draft.get() !== offered && !isBlank(draft.get());

export const change = (changes) => draft.set({ ...draft.get(), ...changes });

/** Sets one entry of `prompts`, `agents` or `tests`. Undefined takes it out. */
export function changeEntry(field, name, value) {
  const entries = Object.entries({ ...draft.get()[field], [name]: value });
  change({ [field]: Object.fromEntries(entries.filter(([, kept]) => kept !== undefined)) });
}

export const isProjectName = (name) => /^[A-Za-z0-9][\w.-]{0,63}$/.test(name);

/** `name`, or else the first of name-2, name-3 and so on that no project has. */
export function freeName(name, projects) {
  const taken = new Set(projects.map((project) => project.toLowerCase()));
  const stem = name.replace(/-\d{1,3}$/, "").slice(0, 58);
  let free = name;
  for (let number = 2; taken.has(free.toLowerCase()); number++) free = `${stem}-${number}`;
  return free;
}

async function open(order, phase) {
  const text = "An order that you began has not been sent. Its request and edited prompts would be lost.";
  if (hasWork() && !(await confirm({ title: "Replace your draft?", text, action: "Replace" }))) return;
  draft.set((offered = { ...BLANK, ...order }));
  go(link(["builds"], { phase }));
}

export const isBlank = (order) => JSON.stringify(order) === JSON.stringify(BLANK);
export const forget = () => draft.set(BLANK);

/** What was typed and not sent is still there. */
export function openNew() {
  if (!hasWork()) forget();
  go(link(["builds"]));
}

/** The form for changing a build's project, or for running one phase on it. */
export const goOnFrom = (build, { order: { prompts, agents } }, phase) =>
  open({ project: build.project, prompts, agents }, phase);

/** The form for the same order on a copy of what the build started from, so that the two can be compared. */
export async function runAgain(build) {
  const [{ order }, projects] = await Promise.all([api.get(path`/builds/${build.id}/setup`), api.get("/projects")]);
  const project = freeName(build.project, [...projects, build.project]);
  await open({ ...order, project, startFrom: build.id, phase: undefined, fresh: false }, order.phase);
}
