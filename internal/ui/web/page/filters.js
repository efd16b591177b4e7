// Which decisions the timeline shows. The address holds it, so that a reload keeps it.

import { outcomes } from "./chart.js";

const hourMS = 3_600_000;
export const ranges = { "1 hour": hourMS, "1 day": 24 * hourMS, "7 days": 168 * hourMS, "30 days": 720 * hourMS, All: 0 };

/** A zoom, from since to until, takes the place of the range. */
const usual = { range: 24 * hourMS, since: 0, until: 0, search: "", outcome: "", rule: "" };
export const filters = { ...usual };

/** @param {Record<string, string|number>} values */
export const queryOf = (values) => String(new URLSearchParams(Object.entries(values).map(([name, value]) => [name, String(value)])));

/** @param {Partial<typeof filters>} changes */
export function setFilters(changes) {
  Object.assign(filters, changes);
  const query = queryOf(Object.fromEntries(Object.entries(filters).filter(([name, value]) => value !== Reflect.get(usual, name))));
  history.replaceState(null, "", `#timeline${query && "?"}${query}`);
}

/** Returns what an address names, and the usual for what it does not. @param {string} query */
export function filtersIn(query) {
  const given = new URLSearchParams(query);
  const moment = (/** @type {string} */ name) => (/^\d{1,14}$/.test(given.get(name) ?? "") ? Number(given.get(name)) : 0);
  return {
    range: Object.values(ranges).find((range) => String(range) === given.get("range")) ?? usual.range,
    since: moment("since"), until: moment("until"), search: given.get("search") ?? "", rule: given.get("rule") ?? "",
    outcome: outcomes.find(({ name }) => name === given.get("outcome"))?.name ?? "",
  };
}

/** Names each filter that is on, the time apart. */
export function filterWords() {
  const { search, outcome, rule } = filters;
  const label = outcomes.find(({ name }) => name === outcome)?.label;
  return [search.trim() && `the search “${search.trim()}”`, label && `the outcome “${label}”`, rule && `the rule “${rule}”`].filter(Boolean);
}
