// The tree of sessions, with their yolo windows and grants.

import { change, messageOf } from "./api.js";
import { labelled, openForm } from "./dialog.js";
import { byId, button, field, h, update } from "./dom.js";
import { say } from "./notice.js";
import { Pace } from "./pace.js";
import { isLive, isOperator, state } from "./state.js";
import { count, hasPassed, joined, stamp, timeLeft, windowEnd } from "./words.js";

/** @typedef {import("./types.js").Session} Session */

const area = byId("trees");
const pace = new Pace(area, drawSessions);

/** It ends on time, though the authority may be away and not say so. @param {Session} session */
export const windowIsOn = ({ yolo }) => yolo.armed && !hasPassed(yolo.expires_at);

export function drawSessions() {
  const { sessions, grants } = state.rights;
  const names = new Set(sessions.map((s) => s.name));
  /** @type {Map<string, Session[]>} */
  const below = new Map();
  for (const session of sessions) below.set(session.parent ?? "", [...(below.get(session.parent ?? "") ?? []), session]);
  const loose = grants.filter((grant) => !grant.session || !names.has(grant.session));
  update(area,
    sessions.length === 0 && h("div", { class: "panel empty", "data-key": "empty" },
      h("h2", {}, "No live sessions"), h("p", {}, "An agent's session appears here with its first call.")),
    h("ul", { class: "trees" }, below.get("")?.map((root) => branch(root, below))),
    loose.length > 0 && [h("h2", {}, "Other grants"), h("ul", { class: "panel grants loose", "data-key": "loose" }, loose.map((g) => grantRow(g, g.for)))]);
  pace.watch(...area.querySelectorAll("button"));
}

/** @param {Session} session @param {Map<string, Session[]>} below @param {Session} [parent] @returns {HTMLElement} */
function branch(session, below, parent) {
  const { name, label, agent, host, machine, root, idle, calls, last_at } = session;
  const own = state.rights.grants.filter((grant) => grant.session === name);
  const children = below.get(name);
  return h("li", { class: !parent && "panel", "data-key": name },
    h("div", { class: "session" },
      h("h3", {}, agent || host || label, machine && h("span", {}, ` on ${machine}`)),
      h("p", { class: "hint" }, joined(`session ${label}`, agent && host, !parent && root)),
      h("p", { class: "hint" }, last_at ? joined(idle && "idle", count(calls, "call"), `last at ${stamp(last_at)}`) : "no call yet, or it has ended"),
      (session.yolo.session !== name || !windowIsOn(session)) && control("Arm yolo…", `for ${label}`, () => arm(session))),
    windowIsOn(session) ? yoloRow(session) : endRow(session, parent),
    own.length > 0 && h("ul", { class: "grants", "data-key": "grants" }, own.map((g) => grantRow(g, `this ${g.scope}`))),
    children && h("ul", { class: "children", "aria-label": "Subagents" }, children.map((child) => branch(child, below, session))));
}

/** @param {Session} session */
function yoloRow({ name, label, yolo, yolo_from }) {
  if (yolo.session !== name) return h("p", { class: "covered" }, `Yolo is on, by the window of ${yolo_from}.`);
  const strikes = yolo.max_strikes > 0 ? `${yolo.strikes} of ${count(yolo.max_strikes, "strike")}` : count(yolo.strikes, "strike");
  const disarm = async () => {
    const left = await change("disarm", { session: name });
    if (left.armed) say("caution", `Yolo is still on for ${label}: an ancestor's window covers it.`);
    else say("good", `Yolo is off for ${label}. Processes already started keep running.`);
  };
  return h("div", { class: "window", "data-key": "window" },
    h("b", {}, joined("Yolo is on", yolo.expires_at ? timeLeft(yolo.expires_at) : "until disarmed")),
    h("span", {}, joined(strikes, `armed by ${yolo.armed_by}`)),
    control("Disarm", label, disarm));
}

/** How the last window ended, unless the row above says the same. @param {Session} session @param {Session} [parent] */
function endRow({ yolo }, parent) {
  const endOf = (/** @type {Session["yolo"]} */ of) => (of.armed ? of.expires_at : of.ended_at);
  const [cause = "", at] = [yolo.armed ? "expired" : yolo.ended_by, endOf(yolo)];
  if (!at || (parent && endOf(parent.yolo) === at)) return undefined;
  return h("p", { class: cause === "strikes" ? "window tripped" : "hint", "data-key": "end" }, h("span", {}, windowEnd(cause, at)));
}

/** @param {import("./types.js").Grant} grant @param {string} whom */
function grantRow({ id, covers, by, expires_at }, whom) {
  const revoke = async () => {
    const covered = await change("revoke", { id });
    if (covered.length > 0) say("caution", `Revoked one grant, but another still allows ${covers} for ${covered.join(" and for ")}.`);
    else say("good", `Revoked ${covers}.`);
  };
  return h("li", { "data-key": id },
    h("span", { class: "mono" }, covers),
    h("span", { class: "hint" }, joined(`granted for ${whom} by ${by}`, expires_at && timeLeft(expires_at))),
    control("Revoke", covers, revoke));
}

/** A button that only an operator has. @param {string} label @param {string} subject @param {() => Promise<unknown>} act */
function control(label, subject, act) {
  const onclick = () => {
    if (!pace.deliberate()) return;
    pace.hold();
    act().catch((error) => say("caution", messageOf(error)));
  };
  return isOperator() && button(label, onclick, { class: "small", "aria-label": `${label} ${subject}`, "aria-disabled": String(!isLive() || !pace.ready) });
}

/** @param {Session} session */
async function arm({ name, label }) {
  const lasts = field({ value: "1h", placeholder: "As long as allowed" });
  openForm("Arm yolo", "Arm", (cancelled) => change("arm", { session: name, for: lasts.value }, cancelled),
    h("p", {}, "Session ", h("b", {}, label), " and its subagents will run what they would ask about, open asks included. What cannot be undone is held back, and denies, managed asks and the guard still hold."),
    labelled("How long, such as 30m or 4h; empty is until disarmed, or your team's limit", lasts));
}
