// What a call does, with what cannot be undone standing out.

import { h } from "./dom.js";

export const lastsTag = () => h("span", { class: "tag lasts" }, "cannot be undone");

/** A term and its descriptions, for a list of facts. @param {import("./types.js").Effect[]} [effects] */
export function effectRows(effects) {
  return effects && [h("dt", {}, "It"), effects.map(({ text, permanence }) => [
    h("dd", {}, text),
    h("dd", {}, text, " ", h("span", { class: "tag" }, "may not be undoable")),
    h("dd", { class: "lasting" }, text, " ", lastsTag()),
  ][permanence])];
}
