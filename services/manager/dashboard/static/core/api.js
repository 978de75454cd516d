// Calls to the manager, with the token and one kind of error.

import { store } from "./store.js";

const TOKEN = "homecrew-token";
const UNREACHABLE = "The manager cannot be reached. Start it with `homecrew up`.";

/** Whether the manager has refused the token, or the lack of one. */
export const locked = store(false);

export class ApiError extends Error {
  /** `status` is 0 where no answer came. `body` is the manager's whole answer. */
  constructor(message, status = 0, body = {}) {
    super(message);
    Object.assign(this, { status, body });
  }
}

/** Kept for this tab only: another program may serve this address another day. */
export function unlock(token) {
  sessionStorage.setItem(TOKEN, token);
  locked.set(false);
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

// `crypto.randomUUID` is only there on localhost and HTTPS.
export const newId = () => [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

/** A template tag that keeps each value inside its own part of the address: path`/threads/${id}`. */
export const path = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

/** A query string of the values that are given, with its question mark. */
export function query(values) {
  const given = Object.entries(values).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** Resolves with a successful Response, or throws an ApiError. */
export async function request(method, address, { body, signal, headers } = {}) {
  const options = {
    method,
    signal,
    cache: "no-store",
    body: body === undefined ? undefined : JSON.stringify(body),
    headers: { ...headers, ...(hasToken() && { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` }) },
  };
  const response = await fetch(`.${address}`, options).catch((error) => {
    throw signal?.aborted ? error : new ApiError(UNREACHABLE);
  });
  if (response.ok) return response;
  if (response.status === 401) locked.set(true);
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(problem.error ?? `The manager answered ${response.status}.`, response.status, problem);
}

const json = (response) => (response.status === 204 ? null : response.json());

export const api = {
  get: (address, options) => request("GET", address, options).then(json),
  text: (address, options) => request("GET", address, options).then((response) => response.text()),
  post: (address, body, options) => request("POST", address, { ...options, body }).then(json),
  put: (address, body, options) => request("PUT", address, { ...options, body }).then(json),
  delete: (address, options) => request("DELETE", address, options).then(json),

  /** A plain link could not carry the token. */
  async download(address, name) {
    const content = await (await request("GET", address)).blob();
    const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  },
};
