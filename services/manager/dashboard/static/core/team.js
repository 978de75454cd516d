// The team's status, which every view needs for names and warnings.

import { api } from "./api.js";
import { connection, onEvent } from "./events.js";
import { coalesced } from "./resource.js";
import { store, useStore } from "./store.js";

const TELLING_EVENTS = ["warning", "shutdown", "overturned", "failure"];
const HUES = [295, 240, 150, 60, 355, 195, 105, 325, 30];
const OTHER_NAMES = new Map(Object.entries({ user: "You", team: "the team" }));

/** The answer of `GET /status`, or null before the first. */
export const status = store(null);

// A failure here shows as a lost connection, and the reconnection asks again.
export const refreshStatus = coalesced(() => api.get("/status").then(status.set, () => {}));

connection.subscribe((now) => now === "open" && refreshStatus());
onEvent((event) => (!event.threadId || TELLING_EVENTS.includes(event.kind)) && refreshStatus());
addEventListener("focus", () => connection.get() === "open" && refreshStatus());

/** The Overseer, then each agent, each with its `id` and a `hue`. */
export function membersOf(answer) {
  const members = answer ? Object.entries({ manager: answer.manager, ...answer.agents }) : [];
  return members.map(([id, member], place) => ({ ...member, id, hue: HUES[place % HUES.length] }));
}

export function useTeam() {
  const answer = useStore(status);
  const members = membersOf(answer);
  const member = (id) => members.find((one) => one.id === id);
  const oneName = (id) => member(id)?.name ?? OTHER_NAMES.get(id) ?? id;
  return { status: answer, members, member, nameOf: (ids) => ids.split(",").map(oneName).join(", ") };
}
