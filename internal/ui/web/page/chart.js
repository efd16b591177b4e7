// Decisions over time, as stacked bars. Each outcome has a pattern of its own.

import { h, svg } from "./dom.js";
import { clock, count, day, joined, stamp } from "./words.js";

/** In the order of a bar's counts. @type {{name: import("./types.js").Outcome, label: string, marks: string}[]} */
export const outcomes = [
  { name: "allowed", label: "Allowed", marks: "" },
  { name: "yolo", label: "By yolo", marks: "M-1 1l2-2M0 6l6-6M5 7l2-2" },
  { name: "approved", label: "Approved", marks: "M3 3h.01" },
  { name: "host", label: "Left to host", marks: "M0 3h6" },
  { name: "denied", label: "Denied", marks: "M0 0l6 6M0 6l6-6" },
];

const height = 190;
const [top, bottom, left] = [16, height - 22, 38];
const hourMS = 3_600_000;

/** @param {import("./types.js").Outcome} name */
export const swatch = (name) =>
  svg("svg", { width: 14, height: 14, "aria-hidden": "true" }, svg("rect", { width: 14, height: 14, rx: 3, fill: `url(#${name}-fill)` }));

/**
 * @param {import("./types.js").Result} result @param {number} width
 * @param {number} picked The bar that is described, or -1.
 * @param {(bar: number) => void} pick @param {() => void} zoom
 */
export function chart(result, width, picked, pick, zoom) {
  const { bars, edges, step_ms: step } = result;
  const slot = (width - left) / bars.length;
  const most = roundUp(Math.max(...bars.map(sum)));
  const x = (/** @type {number} */ at) => Math.min(Math.max(left + ((at - edges[0]) / (edges[bars.length] - edges[0])) * (width - left), left), width);
  const y = (/** @type {number} */ n) => bottom - (n / most) * (bottom - top);
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    const to = { ArrowLeft: (picked < 0 ? bars.length : picked) - 1, ArrowRight: picked + 1, Home: 0, End: bars.length - 1 }[event.key];
    if (to !== undefined) pick(Math.min(Math.max(to, 0), bars.length - 1));
    else if (event.key === "Enter" && picked >= 0) zoom();
    else return;
    event.preventDefault();
  };
  const label = "Decisions over time. The arrow keys describe each bar, and Enter zooms in on it.";
  return svg("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, tabindex: 0, role: "application", "aria-label": label, onkeydown },
    svg("defs", {}, outcomes.map(pattern)),
    svg("g", {}, result.windows.map((w) => shade(x(Date.parse(w.from)), x(Date.parse(w.to)), w))),
    svg("g", {}, [0, most / 2, most].map((n) => [
      svg("line", { class: "rule", x1: left, x2: width, y1: y(n), y2: y(n) }),
      svg("text", { x: left - 6, y: y(n) + 4, "text-anchor": "end" }, n.toLocaleString(undefined, { notation: "compact" }))])),
    svg("g", {}, ticks(edges, step, slot).map(([i, text]) => svg("text", { x: left + i * slot, y: height - 5, "text-anchor": "middle" }, text))),
    bars.map((counts, i) => svg("g", { class: i === picked ? "bar picked" : "bar", onclick: () => pick(i === picked ? -1 : i) },
      svg("rect", { class: "slot", x: left + i * slot, width: slot, y: top, height: bottom - top }),
      stack(counts, left + (i + 0.1) * slot, 0.8 * slot, y))));
}

/** The line under the chart. @param {import("./types.js").Result} result @param {number} picked */
export function caption({ edges, step_ms: step, bars }, picked) {
  if (!bars[picked]) return h("span", {}, "Choose a bar for its numbers.");
  const unit = step < 60_000 ? "second" : "minute";
  const parts = outcomes.map(({ label }, i) => bars[picked][i] > 0 && `${bars[picked][i].toLocaleString()} ${label.toLowerCase()}`);
  return h("span", {}, h("b", {}, `${stamp(edges[picked], unit)} to ${stamp(edges[picked + 1], unit)}: `), joined(...parts) || "no decisions");
}

/** @param {number[]} counts */
export const sum = (counts) => counts.reduce((a, b) => a + b, 0);

/** Returns a round number that is at least n, and whose half is whole. @param {number} n */
function roundUp(n) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return unit * ([2, 4, 6, 8].find((times) => times * unit >= n) ?? 10);
}

/** @param {(typeof outcomes)[number]} outcome */
function pattern({ name, marks }) {
  return svg("pattern", { id: `${name}-fill`, class: name, width: 6, height: 6, patternUnits: "userSpaceOnUse" },
    svg("rect", { width: 6, height: 6 }), marks && svg("path", { d: marks }));
}

/** @param {number} from @param {number} to @param {{session: string, others: number}} whose */
function shade(from, to, { session, others }) {
  const width = Math.max(to - from, 2);
  return svg("g", { class: "shade" },
    svg("title", {}, `Yolo window of ${session}`, others > 0 && `, and ${count(others, "other")}`),
    svg("rect", { x: to - width, width, y: top - 3, height: bottom - top + 3 }),
    svg("line", { x1: to - width, x2: to, y1: top - 3, y2: top - 3 }),
    width > 26 && svg("text", { x: from, y: top - 7 }, "yolo"));
}

/**
 * One denial among thousands of allows still gets a visible sliver.
 * @param {number[]} counts @param {number} x @param {number} width @param {(n: number) => number} y
 */
function stack(counts, x, width, y) {
  let edge = bottom;
  return outcomes.map(({ name }, i) => {
    const size = counts[i] && Math.max(bottom - y(counts[i]), 2);
    edge -= size;
    return size > 0 && svg("rect", { x, width, y: edge, height: size, fill: `url(#${name}-fill)` });
  });
}

/** Returns the edges to label, by their places. @param {number[]} edges @param {number} step @param {number} slot @returns {[number, string][]} */
function ticks(edges, step, slot) {
  const room = step < 60_000 ? 84 : 68;
  const every = [1, 2, 3, 4, 6, 8, 12, 16].find((n) => n * slot >= room && (step < 6 * hourMS || (n * step) % (24 * hourMS) === 0)) ?? 24;
  /** @type {[number, string][]} */
  const found = [];
  for (let i = 0; (edges.length - 1 - i) * slot >= room / 2; i++) {
    const at = edges[i];
    const offset = new Date(at).getTimezoneOffset() * 60_000;
    // An hour that the clock repeats or skips brings two labels too near.
    if (Math.round((at - offset) / step) % every !== 0 || i - (found.at(-1)?.[0] ?? -every) < every) continue;
    const midnight = step >= 24 * hourMS || (at - offset) % (24 * hourMS) === 0;
    found.push([i, midnight ? day(at + hourMS) : clock(at, step < 60_000 ? "second" : "minute")]);
  }
  return found;
}
