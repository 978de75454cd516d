// Line icons on a grid of 24.

import { html } from "../core/preact.js";

const RING = "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0";
const PATHS = {
  alert: "M12 4 2.5 20h19zM12 10v4m0 3v.01",
  back: "m14 6-6 6 6 6",
  builds: "m8 7-5 5 5 5m8-10 5 5-5 5M13.5 5l-3 14",
  check: "m5 12.5 4.5 4.5L19 7",
  close: "m6 6 12 12M18 6 6 18",
  conversations: "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-6l-5 4v-4H6a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3z",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  down: "M12 5v14m-6-6 6 6 6-6",
  download: "M12 4v11m-5-4 5 5 5-5M5 20h14",
  edit: "m4 20 1-4L16 5l3 3L8 19zM14 7l3 3",
  eye: "M2 12q4-7 10-7t10 7q-4 7-10 7T2 12m7.5 0a2.5 2.5 0 1 0 5 0 2.5 2.5 0 1 0-5 0",
  file: "M6 3h8l5 5v13H6zm8 0v5h5",
  info: `${RING}M12 11v5m0-8v.01`,
  lock: "M5 11h14v9H5zm3 0V8a4 4 0 0 1 8 0v3",
  moderation: "M12 3 4 6v6q0 6 8 9 8-3 8-9V6zm-3 9 2 2 4-4",
  person: "M8 8a4 4 0 1 0 8 0 4 4 0 1 0-8 0M5 20a7 5.5 0 0 1 14 0",
  play: "M7 5v14l12-7z",
  plus: "M12 5v14M5 12h14",
  refresh: "M20 12a8 8 0 1 1-3-6.2L20 9m0-5v5h-5",
  search: "M4 10.5a6.5 6.5 0 1 0 13 0 6.5 6.5 0 1 0-13 0M15.5 15.5 20 20",
  send: "M12 19V5m-6 6 6-6 6 6",
  stop: "M7 7h10v10H7z",
  summary: "M4 6h16M4 12h16M4 18h9",
  team: "M5.5 8a3.5 3.5 0 1 0 7 0 3.5 3.5 0 1 0-7 0M2.5 20a6.5 5.5 0 0 1 13 0M16 4.7a3.5 3.5 0 0 1 0 6.6m2.5 4q3 1.5 3 4.7",
  theme: `${RING}M12 3v18m0-13h7m-7 4h9m-9 4h7`,
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
};

export const Icon = ({ name }) =>
  html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;
