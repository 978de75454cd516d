import { api } from "../core/api.js";
import { useEffect, useRef, useState } from "../core/preact.js";

const PAUSE_MS = 400;

/** The answer to posting `body`, unless that is null. It follows typing after a pause, and is stale meanwhile. */
export function usePosted(address, body) {
  const [state, setState] = useState({});
  const [tries, setTries] = useState(0);
  const isFirst = useRef(true);
  const key = body && JSON.stringify(body);
  useEffect(() => {
    if (!key) return;
    const stop = new AbortController();
    const settle = (result) => stop.signal.aborted || setState({ key, ...result });
    const post = () =>
      api.post(address, body, { signal: stop.signal }).then(
        (data) => settle({ data }),
        (error) => settle({ error }),
      );
    const timer = setTimeout(post, isFirst.current ? 0 : PAUSE_MS);
    isFirst.current = false;
    return () => {
      clearTimeout(timer);
      stop.abort();
    };
  }, [key, tries]);
  return key ? { ...state, isStale: state.key !== key, reload: () => setTries(tries + 1) } : {};
}
