// The timeline: the chart, the rules that prompt most, and the searchable list.

import { get, messageOf } from "./api.js";
import { caption, chart, outcomes, sum, swatch } from "./chart.js";
import { decisionList } from "./decisions.js";
import { byId, button, h, update } from "./dom.js";
import { filters, filtersIn, filterWords, queryOf, ranges, setFilters } from "./filters.js";
import { state } from "./state.js";
import { count, now, stamp } from "./words.js";

/** How often a busy log is asked about again. */
const refreshMS = 2000;

/** For each page turned, the event before which it lists. @type {number[]} */
let pages = [];
/** @type {import("./types.js").Result | undefined} */
let result;
let fault = "";
/** The start of the bar that is described. */
let pickedAt = 0;
let loaded = { of: "", at: -Infinity };
/** @type {AbortController | undefined} */
let loading;

const search = /** @type {HTMLInputElement} */ (byId("search"));
search.oninput = () => change({ search: search.value });

/** @param {string} [query] What the address names, if anything. */
export function openTimeline(query) {
  change(query ? filtersIn(query) : {});
}

/** @param {Partial<typeof filters>} changes @param {number[]} [turned] */
function change(changes, turned = []) {
  setFilters(changes);
  if (search.value !== filters.search) search.value = filters.search;
  [pages, pickedAt] = [turned, 0];
  return load();
}

/** Names all that the server has read. */
const logState = () => `${state.standing?.log.reading} ${state.standing?.log.through}`;

async function load() {
  loading?.abort();
  const mine = (loading = new AbortController());
  const of = logState();
  const { range, since, ...rest } = filters;
  const query = queryOf({
    ...rest, since: since || (range && Math.round(now() - range)), before: pages.at(-1) ?? 0, zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
  });
  try {
    result = await get(`timeline?${query}`, mine.signal);
    fault = "";
  } catch (error) {
    if (mine.signal.aborted) return;
    fault = messageOf(error);
  }
  loading = undefined;
  loaded = { of: fault ? "" : of, at: performance.now() };
  draw();
}

/** Call it while the timeline is shown. */
export function drawTimeline() {
  const age = performance.now() - loaded.at;
  if (!loading && age > (loaded.of === logState() ? 60_000 : refreshMS)) load();
  draw();
}

function draw() {
  update(byId("chart"), rangeChoice(), progress(), fault && h("p", { class: "fault", role: "alert" }, fault), result && chartPanel(result));
  if (!result) return;
  update(byId("prompters"), h("h2", {}, "Rules that prompt most"), prompterList(result.prompters));
  const { entries, more } = result;
  const turn = (/** @type {number[]} */ to) => change({}, to).then(() => byId("found").scrollIntoView());
  const found = sum(result.bars.map(sum));
  update(byId("decisions"),
    h("p", { class: "hint", role: filters.search ? "status" : undefined }, count(found, "decision"), pages.length > 0 && `, page ${pages.length + 1}`),
    entries.length > 0 ? decisionList(entries) : nothingFound(result.in_range),
    (more || pages.length > 0) && h("div", { class: "buttons", "data-key": "pages" },
      button("Newer", () => turn(pages.slice(0, -1)), { "aria-disabled": String(pages.length === 0) }),
      button("Older", () => turn([...pages, entries[entries.length - 1].seq]), { "aria-disabled": String(!more) })));
}

function rangeChoice() {
  return h("div", { class: "ranges", role: "group", "aria-label": "Range" }, Object.entries(ranges).map(([label, range]) =>
    button(label, () => change({ range, since: 0, until: 0 }), { "aria-pressed": String(!filters.since && filters.range === range) })));
}

function progress() {
  const log = state.standing?.log;
  return log && !log.ready && h("label", { class: "progress" },
    `Reading the log: ${log.through.toLocaleString()} of ${count(log.head, "event")}`, h("progress", { max: log.head || 1, value: log.through }));
}

/** @param {import("./types.js").Result} shown */
function chartPanel(shown) {
  const { edges, step_ms: step } = shown;
  const picked = edges.slice(0, -1).indexOf(pickedAt);
  const pick = (/** @type {number} */ bar) => {
    pickedAt = edges[bar] ?? 0;
    draw();
  };
  const zoom = () => change({ since: pickedAt, until: edges[picked + 1] });
  const panelPadding = 34;
  return h("div", { class: "panel", "data-key": "panel" },
    chart(shown, Math.max(byId("chart").clientWidth - panelPadding, 240), picked, pick, zoom),
    h("p", { class: "caption" }, h("span", { role: "status" }, caption(shown, picked)),
      picked >= 0 && step > 1000 && button("Zoom in", zoom, { class: "small" }),
      picked < 0 && filters.since > 0 && button("Zoom out", () => change({ since: 0, until: 0 }), { class: "small", title: `From ${stamp(filters.since)}` })),
    h("div", { class: "legend", role: "group", "aria-label": "Show only one outcome" }, outcomes.map(({ name, label }, i) =>
      h("button", { type: "button", "aria-pressed": String(filters.outcome === name), onclick: () => change({ outcome: filters.outcome === name ? "" : name }) },
        swatch(name), label, " ", h("b", {}, shown.totals[i].toLocaleString())))));
}

/** @param {import("./types.js").Prompter[]} prompters */
function prompterList(prompters) {
  if (prompters.length === 0) return h("div", { class: "panel empty" }, h("p", {}, "None of these calls asked."));
  return h("ul", { class: "panel rows prompters" }, prompters.map((prompter) => {
    const chosen = filters.rule === prompter.name;
    return h("li", { "data-key": prompter.name },
      h("button", { type: "button", "aria-pressed": String(chosen), onclick: () => change({ rule: chosen ? "" : prompter.name }) },
        h("span", { class: "summary mono" }, `${prompter.surface} ${prompter.pattern}`),
        h("span", { class: "detail" }, chosen ? "Showing only this rule's asks" : `${prompter.origin} rule`),
        h("span", { class: "when" }, count(prompter.count, "ask"))));
  }));
}

/** Says which it is that hides every decision: the range, or the filters. @param {number} inRange */
function nothingFound(inRange) {
  const words = filterWords();
  if (inRange === 0 || words.length === 0) return h("div", { class: "panel empty" }, h("p", {}, "No decision was made in this range."));
  return h("div", { class: "panel empty" },
    h("p", {}, `This range has ${count(inRange, "decision")}, and none matches ${words.join(" and ")}.`),
    button("Clear the filters", () => change({ search: "", outcome: "", rule: "" }), { class: "small" }));
}
