// Requests to the server.

export const keyName = "authority-key";
/** Longer than the authority may hold an answer after a restart. */
const replyMS = 20_000;
let outage = new AbortController();

/** The server's own refusal, or with status 0 its silence. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export function messageOf(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {string} path @param {RequestInit} init */
export async function send(path, init) {
  const headers = { "Authority-Key": localStorage.getItem(keyName) ?? "", "Content-Type": "application/json" };
  const response = await fetch(`/api/${path}`, { ...init, headers }).catch(() => {
    throw new Refusal(0, "the web server does not answer.");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Refusal(response.status, body.error ?? `the web server is away (status ${response.status}).`);
}

/** @param {string} path @param {AbortSignal} [signal] */
export const get = async (path, signal) => (await send(path, { signal })).json();

/** Gets what the server must ask the authority for, and gives up in an outage. @param {string} path */
export async function read(path) {
  const { signal } = outage;
  return get(path, signal).catch((error) => {
    throw signal.aborted ? new Error("the log cannot be read while this page is offline.") : error;
  });
}

/** @param {string} path @param {object} [body] @param {(AbortSignal|undefined)[]} stops */
export async function post(path, body = {}, ...stops) {
  const signal = AbortSignal.any([AbortSignal.timeout(replyMS), ...stops.filter((stop) => stop !== undefined)]);
  return (await send(path, { method: "POST", body: JSON.stringify(body), signal })).json();
}

/**
 * Posts a request that changes the authority, and withdraws it in an outage. Only
 * after a Refusal is it known to have done nothing.
 * @param {string} path @param {object} body @param {(AbortSignal|undefined)[]} stops
 */
export async function change(path, body, ...stops) {
  if (outage.signal.aborted) throw new Refusal(0, "nothing was sent: this page is offline.");
  return post(path, body, outage.signal, ...stops).catch((error) => {
    if (error instanceof Refusal && error.status >= 400 && error.status <= 500) throw error;
    throw new Error("no reply came. If it took effect, this page will show it.");
  });
}

/** @param {boolean} live */
export function noteConnection(live) {
  if (!live) outage.abort();
  else if (outage.signal.aborted) outage = new AbortController();
}

/** Spends a link's token. @param {string} token */
export async function signIn(token) {
  localStorage.setItem(keyName, (await post("sign-in", { token })).key);
}
