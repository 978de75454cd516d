// Data from the manager that stays fresh.

import { api } from "./api.js";
import { connection, useEvents } from "./events.js";
import { useLayoutEffect, useMemo, useState } from "./preact.js";

const GAP_MS = 200;

/** However often it is called, `work` runs once at a time, with a gap, and once more after the last call. */
export function coalesced(work) {
  let isRunning = false;
  let isDue = false;
  return async () => {
    isDue = true;
    if (isRunning) return;
    isRunning = true;
    while (isDue) {
      isDue = false;
      await work();
      await new Promise((resolve) => setTimeout(resolve, GAP_MS));
    }
    isRunning = false;
  };
}

/**
 * Gets `address` (nothing while it is null), and again after a reconnection or an event that `refreshOn`
 * likes. With `keep`, the data of the last address stays until that of the new one has come.
 */
export function useResource(address, { refreshOn, keep = false, load = api.get } = {}) {
  const [state, setState] = useState({});
  const { reload, end } = useMemo(() => {
    let isOver = !address;
    const fetchOnce = async () => {
      if (isOver) return;
      const result = await load(address).then(
        (data) => ({ data }),
        (error) => ({ error }),
      );
      if (isOver) return;
      // What is on the page is still worth reading while the manager is away.
      const stands = (old) => old.address === address && old.data && result.error?.status === 0;
      setState((old) => (stands(old) ? old : { address, ...result }));
    };
    return { reload: coalesced(fetchOnce), end: () => (isOver = true) };
  }, [address]);

  useLayoutEffect(() => {
    reload();
    const unsubscribe = connection.subscribe((now) => now === "open" && reload());
    return () => {
      unsubscribe();
      end();
    };
  }, [reload]);
  useEvents((event) => refreshOn?.(event) && reload());

  const isCurrent = state.address === address;
  return {
    data: isCurrent || keep ? state.data : undefined,
    error: isCurrent ? state.error : undefined,
    loading: Boolean(address) && !isCurrent,
    reload,
  };
}
