// The form of an answer that also grants.

import { post } from "./api.js";
import { labelled, openForm } from "./dialog.js";
import { field, h } from "./dom.js";

/**
 * @param {import("./types.js").Card} card
 * @param {(choice: import("./types.js").Choice, cancelled: AbortSignal) => Promise<unknown>} send
 */
export function openGrant(card, send) {
  const scopes = [
    ["session", "This session and its subagents"],
    ["tree", "The whole tree of sessions"],
    ["project", `Every session in the project ${card.project}`],
  ];
  const patterns = card.suggested.map(patternField);
  const radios = scopes.map(([value], i) => h("input", { type: "radio", name: "scope", value, checked: i === 0 }));
  const lasts = field({ placeholder: "As long as allowed; or such as 1h" });
  let warnedOf = "";
  const submit = async (/** @type {AbortSignal} */ cancelled) => {
    const grants = patterns.map((p) => p.read()).filter((grant) => grant.pattern.trim() !== "");
    if (grants.length === 0) throw new Error("every pattern is empty.");
    const choice = { id: card.id, answer: radios.find((radio) => radio.checked)?.value ?? "", grants, for: lasts.value };
    const warning = (await post("check-grant", choice, cancelled)).join(" ");
    if (warning && warning !== warnedOf) {
      warnedOf = warning;
      throw new Error(`nothing is granted yet: ${warning} Change it, or choose Grant again.`);
    }
    await send(choice, cancelled);
  };
  return openForm("Allow and grant", "Grant", submit,
    h("p", { class: "quote mono" }, card.summary),
    patterns.map((p) => p.element),
    h("p", { class: "hint" }, "Calls that match stop asking. * is any text. An empty pattern is not granted."),
    h("fieldset", {}, h("legend", {}, "Where"), scopes.map(([, words], i) => h("label", { class: "choice" }, radios[i], words))),
    labelled("How long", lasts));
}

/** @param {import("./types.js").Card["suggested"][number]} suggestion */
function patternField({ grant, surface, pattern }) {
  const text = field({ value: pattern, class: "mono", placeholder: "Not granted" });
  const exact = h("input", { type: "checkbox", checked: grant.exact });
  return {
    element: h("div", {}, labelled(`Pattern for ${surface}`, text), h("label", { class: "choice" }, exact, "Exact text, in which * is just a star")),
    // Untouched, it is the raw pattern: the field has its hidden characters spelled out.
    read: () => ({ surface: grant.surface, pattern: text.value === pattern ? grant.pattern : text.value, exact: exact.checked }),
  };
}
