// The tree of sessions, with their yolo windows and grants.

import { messageOf, post } from "./api.js";
import { labelled, openForm } from "./dialog.js";
import { byId, button, field, h, update } from "./dom.js";
import { say } from "./notice.js";
import { isLive, isOperator, state } from "./state.js";
import { count, joined, stamp, timeLeft } from "./words.js";

/** @typedef {import("./types.js").Session} Session */

export function drawSessions() {
  const { sessions, grants } = state.rights;
  const names = new Set(sessions.map((s) => s.name));
  /** @type {Map<string, Session[]>} */
  const below = new Map();
  for (const session of sessions) {
    const parent = session.parent && names.has(session.parent) ? session.parent : "";
    below.set(parent, [...(below.get(parent) ?? []), session]);
  }
  const loose = grants.filter((grant) => !grant.session || !names.has(grant.session));
  update(byId("sessions"),
    sessions.length === 0 && h("div", { class: "panel empty", "data-key": "empty" },
      h("h2", {}, "No sessions"), h("p", {}, "An agent's session appears here with its first call.")),
    h("ul", { class: "trees" }, below.get("")?.map((root) => branch(root, below, "panel"))),
    loose.length > 0 && [h("h2", {}, "Other grants"), h("ul", { class: "panel grants loose", "data-key": "loose" }, loose.map((g) => grantRow(g, g.for)))]);
}

/** @param {Session} session @param {Map<string, Session[]>} below @param {string} [style] @returns {HTMLElement} */
function branch(session, below, style) {
  const { name, label, agent, host, machine, root, idle, calls, last_at } = session;
  const own = state.rights.grants.filter((grant) => grant.session === name);
  const children = below.get(name);
  return h("li", { class: style, "data-key": name },
    h("div", { class: "session" },
      h("h3", {}, agent || host || label, machine && h("span", {}, ` on ${machine}`)),
      h("p", { class: "hint" }, joined(`session ${label}`, agent && host, style && root)),
      h("p", { class: "hint" }, last_at ? joined(idle && "idle", count(calls, "call"), `last at ${stamp(last_at)}`) : "no call yet"),
      session.yolo.session !== name && control("Arm yolo…", `for ${label}`, () => arm(session))),
    yoloRow(session),
    own.length > 0 && h("ul", { class: "grants", "data-key": "grants" }, own.map((g) => grantRow(g, `this ${g.scope}`))),
    children && h("ul", { class: "children", "aria-label": "Subagents" }, children.map((child) => branch(child, below))));
}

/** @param {Session} session */
function yoloRow({ name, label, yolo, yolo_from }) {
  if (!yolo.armed) return undefined;
  if (yolo.session !== name) return h("p", { class: "covered" }, `Yolo is on, by the window of ${yolo_from}.`);
  const strikes = yolo.max_strikes > 0 ? `${yolo.strikes} of ${count(yolo.max_strikes, "strike")}` : count(yolo.strikes, "strike");
  const disarm = async () => {
    const left = await post("disarm", { session: name });
    if (left.armed) say("caution", `Yolo is still on for ${label}: an ancestor's window covers it.`);
    else say("good", `Yolo is off for ${label}. Processes already started keep running.`);
  };
  return h("div", { class: "window", "data-key": "window" },
    h("b", {}, joined("Yolo is on", yolo.expires_at ? timeLeft(yolo.expires_at) : "until disarmed")),
    h("span", {}, joined(strikes, `armed by ${yolo.armed_by}`)),
    control("Disarm", label, disarm));
}

/** @param {import("./types.js").Grant} grant @param {string} whom */
function grantRow({ id, covers, by, expires_at }, whom) {
  const revoke = async () => {
    await post("revoke", { id });
    say("good", `Revoked ${covers}.`);
  };
  return h("li", { "data-key": id },
    h("span", { class: "mono" }, covers),
    h("span", { class: "hint" }, joined(`granted for ${whom} by ${by}`, expires_at && timeLeft(expires_at))),
    control("Revoke", covers, revoke));
}

/** A button that only an operator has. @param {string} label @param {string} subject @param {() => Promise<unknown>} act */
function control(label, subject, act) {
  const onclick = () => act().catch((error) => say("caution", messageOf(error)));
  return isOperator() && button(label, onclick, { class: "small", "aria-label": `${label} ${subject}`, disabled: !isLive() });
}

/** @param {Session} session */
async function arm({ name, label }) {
  const lasts = field({ value: "1h", placeholder: "As long as allowed" });
  openForm("Arm yolo", "Arm", () => post("arm", { session: name, for: lasts.value }),
    h("p", {}, "Session ", h("b", {}, label), " and its subagents will run what they would ask about, open asks included. Denies, managed asks and the guard still hold."),
    labelled("How long, such as 30m or 4h; empty is until disarmed, or your team's limit", lasts));
}
