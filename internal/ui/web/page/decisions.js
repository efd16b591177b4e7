// A list of decisions, and the explanation that each row opens.

import { messageOf } from "./api.js";
import { openReading } from "./dialog.js";
import { h } from "./dom.js";
import { effectRows, lastsTag } from "./effects.js";
import { Lines } from "./lines.js";
import { count, joined, stamp } from "./words.js";

const marks = { allowed: "✓", yolo: "»", approved: "✓", host: "?", denied: "✕" };

/** @param {import("./types.js").Outcome} outcome */
const mark = (outcome) => h("span", { class: `mark ${outcome}`, "aria-hidden": "true" }, marks[outcome]);

/** @param {import("./types.js").Entry[]} entries */
export function decisionList(entries) {
  return h("ul", { class: "panel rows" }, entries.map((entry) =>
    h("li", { "data-key": entry.seq },
      h("button", { type: "button", "aria-haspopup": "dialog", onclick: () => openReading(messageOf(entry.words), `decisions/${entry.seq}`, tell) },
        mark(entry.outcome),
        h("span", { class: "summary mono" }, entry.summary),
        h("span", { class: "detail" }, entry.lasts && [lastsTag(), " "],
          joined(entry.words, entry.confined && "confined", entry.checkpointed && "checkpointed", entry.session)),
        h("time", { class: "when", datetime: entry.at }, stamp(entry.at))))));
}

/** @param {import("./types.js").Explanation} x */
function tell(x) {
  return h("div", {},
    h("p", { class: "who" }, joined(x.title, stamp(x.at, "second"))),
    new Lines(x.body).element,
    h("dl", {}, effectRows(x.does), x.facts.map(({ label, text, at }) => [label && h("dt", {}, label), h("dd", {}, joined(text, at && stamp(at)))])),
    x.accesses.length > 0 && [h("h3", {}, "What it touches"), h("ul", { class: "accesses" }, x.accesses.map(accessRow))],
    x.more_accesses > 0 && h("p", { class: "hint" }, `The log has no room for ${count(x.more_accesses, "more item")}.`),
    h("h3", {}, "What happened"),
    h("dl", { class: "steps" }, x.steps.map(({ label, text, at }) => [h("dt", {}, at && stamp(at, "second")), h("dd", {}, h("b", {}, label), " ", text)])));
}

/** @param {import("./types.js").Access} access */
function accessRow({ surface, value, action, rule }) {
  return h("li", {}, h("span", { class: `tag ${action}` }, action), h("span", { class: "mono" }, value), h("span", { class: "hint" }, joined(surface, rule)));
}
