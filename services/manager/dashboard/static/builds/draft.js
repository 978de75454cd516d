// The order that is being written. It outlasts a look at another view, and a reload.

import { api, newId, path } from "../core/api.js";
import { go, link } from "../core/router.js";
import { kept, store } from "../core/store.js";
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

/** The same until the draft is sent, so that sending it twice orders one build. */
export const orderKey = kept("homecrew-order-key", newId());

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

export function forget() {
  draft.set(BLANK);
  orderKey.set(newId());
}

/** What was typed and not sent is still there. */
export function openNew() {
  if (!hasWork()) forget();
  go(link(["builds"]));
}

/** Asks first where that would lose something of the user's own. */
export async function clear() {
  const text = "The request, tests and edited prompts in this form would be lost.";
  if (!hasWork() || (await confirm({ title: "Clear the form?", text, action: "Clear", danger: true }))) forget();
}

/** The order for the API. Of a project and a repository, only the one that is chosen is in it. */
export function orderOf({ project, repo, check = [], fix, fresh, startFrom, ...rest }, unnamed) {
  const commands = check.filter((line) => line.trim());
  const place = repo === undefined ? { project: project || unnamed, fresh, startFrom } : { repo: repo.trim(), fix };
  return { ...rest, ...place, check: commands, interactive: true };
}

const setupOf = (build) => api.get(path`/builds/${build.id}/setup`);
const placeOf = ({ repo, project }) => (repo ? { repo } : { project });

/** The form for a build's next change, or for one phase. A change that is not applied is asked for again with it. */
export async function goOnFrom(build, phase) {
  const { request, prompts, agents, check, tests, fix } = (await setupOf(build)).order;
  const again = !phase && !build.applied && build.changed.length > 0 && { request: `${request}\n\n`, tests, fix };
  await open({ ...placeOf(build), prompts, agents, check, ...again }, phase);
}

/** The form with a build's own order, to be corrected. A refused request is only in its flag. */
export async function reorder(build) {
  const { order } = await setupOf(build);
  const request = build.flagged ? (await api.get(path`/flags/${build.id}`)).message.content : order.request;
  await open({ ...order, request, phase: undefined, startFrom: build.flagged ? order.startFrom : undefined }, order.phase);
}

/** The form for the same order on what the build started from, so that the two can be compared. */
export async function runAgain(build) {
  if (build.repo) return reorder(build);
  const [{ order }, projects] = await Promise.all([setupOf(build), api.get("/projects")]);
  const project = freeName(build.project, [...projects, build.project]);
  await open({ ...order, project, startFrom: build.id, phase: undefined, fresh: false }, order.phase);
}

/** Orders it again at once, with the packages that its model asked for. */
export async function allowPackages(build) {
  const { order } = await setupOf(build);
  const again = { ...order, packages: [...order.packages, ...build.packages], startFrom: undefined, interactive: true };
  go(link(["builds", (await api.post("/builds", again)).id]));
}
