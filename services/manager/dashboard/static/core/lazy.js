import { html, useLayoutEffect, useState } from "./preact.js";

const SOON_MS = 1500;

/** A component that the first frame can do without. It is fetched soon anyway, since the manager may go away. */
export function lazy(load, name) {
  let Loaded;
  const fetch = () => load().then((module) => (Loaded = module[name]));
  setTimeout(() => fetch().catch(() => {}), SOON_MS);
  return function Lazy(props) {
    const [outcome, setOutcome] = useState({});
    useLayoutEffect(() => void (Loaded || fetch().then(() => setOutcome({}), (error) => setOutcome({ error }))), []);
    if (outcome.error) throw outcome.error;
    return Loaded && html`<${Loaded} ...${props} />`;
  };
}
