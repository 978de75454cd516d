// The place in the dashboard, kept after the # of the address: #/view/part/part?name=value

import { query } from "./api.js";
import { store } from "./store.js";

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function current() {
  const [, place, search] = location.hash.match(/^#?([^?]*)(.*)$/);
  const [view, ...parts] = place.split("/").filter(Boolean).map(decoded);
  return { view, parts, params: Object.fromEntries(new URLSearchParams(search)) };
}

export const route = store(current());
addEventListener("hashchange", () => route.set(current()));

/** link(["builds", id], { tab: "files" }) is "#/builds/ID?tab=files". */
export const link = (parts, params = {}) => `#/${parts.map(encodeURIComponent).join("/")}${query(params)}`;

export function go(href, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", href);
  route.set(current());
}

/** Changes some of the parameters, with no new entry in the browser's history. */
export function setParams(changes) {
  const { view, parts, params } = route.get();
  go(link(view ? [view, ...parts] : [], { ...params, ...changes }), { replace: true });
}
