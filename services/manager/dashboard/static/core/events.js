// The manager's event stream. It is read with fetch, since EventSource cannot send the token.

import { locked, request } from "./api.js";
import { useLayoutEffect, useRef } from "./preact.js";
import { store } from "./store.js";

// The manager sends a comment every 15 seconds, so a longer silence is a dead connection.
const SILENCE_MS = 45_000;
const LONGEST_PAUSE_MS = 4000;
const NOTHING_LIVE = { drafts: [], discussions: [] };

/** "connecting", "open" or "lost". */
export const connection = store("connecting");
/** The replies under way, and the ids of the threads in which a discussion runs. */
export const live = store(NOTHING_LIVE);
/** 0 until the stream first opens. It rises when the manager comes back with another record. */
export const epoch = store(0);

const latest = store(null);
let lastId = null;

/** Hears each event of the record once, in order. Returns the function that ends this. */
export const onEvent = latest.subscribe;

export function useEvents(listener) {
  const current = useRef();
  current.current = listener;
  useLayoutEffect(() => onEvent((event) => current.current(event)), []);
}

export const changesThreads = (event) => Boolean(event.message) || event.kind === "deleted";

export async function follow() {
  for (let failures = 0; ; failures++) {
    await untilWanted();
    await listen(() => (failures = 0)).catch(() => {});
    if (!isWanted()) {
      connection.set("connecting");
      continue;
    }
    connection.set("lost");
    live.set(NOTHING_LIVE);
    await new Promise((resolve) => setTimeout(resolve, Math.min(250 * 2 ** failures, LONGEST_PAUSE_MS)));
  }
}

// A browser allows six connections to a host, so a hidden tab gives up its own and catches up later.
const isWanted = () => !locked.get() && !(document.hidden && lastId !== null);

async function untilWanted() {
  while (!isWanted()) {
    let unsubscribe;
    await new Promise((resolve) => (unsubscribe = onWantedChange(resolve)));
    unsubscribe();
  }
}

function onWantedChange(listener) {
  const unsubscribe = locked.subscribe(listener);
  document.addEventListener("visibilitychange", listener);
  return () => {
    unsubscribe();
    document.removeEventListener("visibilitychange", listener);
  };
}

async function listen(onOpen) {
  const stop = new AbortController();
  const unsubscribe = onWantedChange(() => isWanted() || stop.abort());
  let watchdog;
  const expectMore = () => {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => stop.abort(), SILENCE_MS);
  };
  try {
    expectMore();
    const headers = lastId === null ? {} : { "Last-Event-ID": lastId };
    const response = await request("GET", "/events?live=true", { headers, signal: stop.signal });
    for await (const fields of blocksOf(response)) {
      expectMore();
      if (fields.event === "ready") onOpen();
      if (fields.data) take(fields);
    }
  } finally {
    clearTimeout(watchdog);
    unsubscribe();
    stop.abort();
  }
}

function take({ event, id, data }) {
  if (event === "live") return live.set(JSON.parse(data));
  if (event === "ready") {
    if (id !== lastId) epoch.set(epoch.get() + 1);
    lastId = id;
    return connection.set("open");
  }
  lastId = id;
  latest.set(JSON.parse(data));
}

/** The fields of each whole server-sent event. One that is cut off is dropped, and comes again. */
async function* blocksOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const blocks = (rest + read.value).split(/\r?\n\r?\n/);
    rest = blocks.pop();
    for (const block of blocks) {
      yield Object.fromEntries(block.split(/\r?\n/).map((line) => line.match(/^([^:]*):? ?(.*)$/s).slice(1)));
    }
  }
}
