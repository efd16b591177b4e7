// Times and numbers, as a person reads them.

import { state } from "./state.js";

/** The server's time, in milliseconds. */
export const now = () => Date.now() + state.skewMS;

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

/** Joins the parts that are not empty. @param {(string|false|undefined)[]} parts */
export const joined = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {?string} [expiry] */
export const hasPassed = (expiry) => Date.parse(expiry ?? "") <= now();

/** @param {string} expiry */
export function timeLeft(expiry) {
  if (hasPassed(expiry)) return "expired";
  const seconds = Math.ceil((Date.parse(expiry) - now()) / 1000);
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  if (hours >= 48) return `${Math.floor(hours / 24)} days left`;
  if (hours > 0) return `${hours}h ${minutes}m left`;
  return `${minutes}:${String(seconds % 60).padStart(2, "0")} left`;
}

const formats = {
  minute: new Intl.DateTimeFormat(undefined, { hour: "numeric", minute: "2-digit" }),
  second: new Intl.DateTimeFormat(undefined, { hour: "numeric", minute: "2-digit", second: "2-digit" }),
  day: new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" }),
  year: new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", year: "numeric" }),
};

/** @param {string|number} moment */
export function day(moment) {
  const at = new Date(moment);
  return (at.getFullYear() === new Date(now()).getFullYear() ? formats.day : formats.year).format(at);
}

/** @param {string|number} moment @param {"minute"|"second"} unit */
export const clock = (moment, unit) => formats[unit].format(new Date(moment));

/** A time, with its day unless that is today. @param {string|number} moment @param {"minute"|"second"} [unit] */
export function stamp(moment, unit = "minute") {
  const today = new Date(moment).toDateString() === new Date(now()).toDateString();
  return (today ? "" : `${day(moment)}, `) + clock(moment, unit);
}

/** @param {string} cause @param {string} at */
export function windowEnd(cause, at) {
  const why = { strikes: ": the guard denied too many calls, so the breaker closed it", expired: ": its time was up", manual: ": it was disarmed" }[cause];
  return `Yolo ended at ${stamp(at)}${why ?? ""}.`;
}
