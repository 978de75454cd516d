// One thread's events: a page of the latest, earlier pages on request, and new ones as they come.

import { api, query } from "./api.js";
import { connection, useEvents } from "./events.js";
import { useLayoutEffect, useState } from "./preact.js";
import { useStore } from "./store.js";

function merged(...lists) {
  const byId = new Map(lists.flat().map((event) => [event.id, event]));
  return [...byId.values()].sort((one, other) => one.id - other.id);
}

/** Give the component that uses this `key=${threadId}`. */
export function useThreadLog(threadId, pageSize = 60) {
  const [state, setState] = useState({ events: [], loading: true, hasEarlier: false });
  const change = (changes) => setState((old) => ({ ...old, ...changes(old) }));

  async function load(before) {
    try {
      const { events } = await api.get(`/log${query({ thread: threadId, limit: pageSize + 1, before })}`);
      change((old) => ({
        events: merged(events.slice(-pageSize), old.events),
        hasEarlier: events.length > pageSize,
        loading: false,
        error: undefined,
      }));
    } catch (error) {
      change(() => ({ error, loading: false }));
    }
  }

  // The record does not say which threads it has deleted.
  async function emptyIfDeleted() {
    const { events } = await api.get(`/log${query({ thread: threadId, limit: 1 })}`);
    if (!events.length) change(() => ({ events, hasEarlier: false }));
  }

  const isOpen = useStore(connection) === "open";
  useLayoutEffect(() => {
    if (isOpen && (state.loading || state.error)) load();
  }, [isOpen]);
  useEvents((event) => {
    if (event.threadId === threadId) change((old) => ({ events: merged(old.events, event) }));
    if (event.kind === "deleted") emptyIfDeleted().catch((error) => change(() => ({ error })));
  });

  return {
    ...state,
    reload: () => load(),
    loadEarlier: () => load(state.events[0]?.id),
    /** Lets go of all but the latest `count` events. */
    keepLatest: (count) => change((old) => ({ events: old.events.slice(-count), hasEarlier: true })),
  };
}
