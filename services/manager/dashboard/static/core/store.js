// A value that outlives the components that show it.

import { useLayoutEffect, useState } from "./preact.js";

export function store(value) {
  const listeners = new Set();
  return {
    get: () => value,
    set(next) {
      if (next === value) return;
      value = next;
      for (const listener of [...listeners]) listener(value);
    },
    /** Returns the function that ends the subscription. */
    subscribe(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
  };
}

/** A store of JSON that outlasts a reload, in this tab. */
export function kept(key, initial) {
  const source = store(JSON.parse(sessionStorage.getItem(key)) ?? initial);
  addEventListener("pagehide", () => sessionStorage.setItem(key, JSON.stringify(source.get())));
  return source;
}

export function useStore(source) {
  const [, setSeen] = useState(source.get());
  useLayoutEffect(() => {
    setSeen(source.get());
    return source.subscribe(setSeen);
  }, [source]);
  return source.get();
}
