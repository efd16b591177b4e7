// The sessions that have ended, and the summary that each row opens.

import { get, messageOf } from "./api.js";
import { openReading } from "./dialog.js";
import { button, byId, h, update } from "./dom.js";
import { state } from "./state.js";
import { count, joined, stamp, windowEnd } from "./words.js";

/** @type {{sessions: import("./types.js").Ended[], more: boolean}} */
let list = { sessions: [], more: false };
let limit = 20;
let fault = "";
/** Names what the list was asked for under. */
let loadedFor = "";
let loading = false;

/** Call it while the sessions are shown. */
export function drawEnded() {
  // A session that is opened again has not ended.
  const wanted = `${limit} ${state.standing?.log.reading} ${state.standing?.log.closings} ${state.rights.sessions.length}`;
  if (state.standing?.log.ready && !loading && wanted !== loadedFor) load(wanted);
  update(byId("ended"),
    fault && h("p", { class: "fault", role: "alert" }, fault),
    list.sessions.length > 0 && [h("h2", {}, "Ended sessions"), h("ul", { class: "panel rows" }, list.sessions.map(row))],
    list.more && button("Show more", () => { limit += 200; drawEnded(); }, { class: "wide" }));
}

/** @param {string} wanted */
async function load(wanted) {
  loading = true;
  try {
    list = await get(`ended?limit=${limit}`);
    [loadedFor, fault] = [wanted, ""];
  } catch (error) {
    fault = messageOf(error);
  }
  drawEnded();
  loading = false;
}

/** @param {import("./types.js").Ended} session */
function row({ ref, label, agent, host, root, calls, ended_at }) {
  const onclick = () => openReading(`Session ${label}`, `summary?${new URLSearchParams({ session: ref })}`, tell);
  return h("li", { "data-key": ref },
    h("button", { type: "button", "aria-haspopup": "dialog", onclick },
      h("span", { class: "summary" }, label),
      h("span", { class: "detail" }, joined(count(calls, "call"), agent || host, root)),
      h("time", { class: "when", datetime: ended_at }, stamp(ended_at))));
}

/** @param {import("./types.js").Summary} s */
function tell(s) {
  const counts = { "auto-approved": s.auto_approved.count, denied: s.denied.count, "held back": s.held.count, confined: s.confined };
  return h("div", {},
    h("p", {}, h("b", {}, count(s.calls, "call")), ": ", Object.entries(counts).map(([what, n]) => `${n.toLocaleString()} ${what}`).join(", ")),
    h("p", { class: "hint" }, joined(`${stamp(s.opened_at)} to ${stamp(s.ended_at ?? Date.now())}`, s.exit_status !== undefined && `exit status ${s.exit_status}`)),
    s.disarms?.map(({ cause, at }) => h("p", { class: "warning" }, windowEnd(cause, at))),
    tallies("Held back, for you to do or drop", s.held),
    tallies("Denied", s.denied),
    tallies("Auto-approved", s.auto_approved),
    s.changes?.map(({ root, files, commits }) => tallies(`Changes in ${root}${commits > 0 ? `, with ${count(commits, "commit")}` : ""}`, files)),
    s.problem && h("p", { class: "fault" }, s.problem),
    s.undo && [h("h3", {}, "To undo it all"), h("p", { class: "quote mono" }, s.undo)]);
}

/** @param {string} heading @param {import("./types.js").Tallies} tallies */
function tallies(heading, { count: all, listed = [] }) {
  const more = listed.reduce((left, { times }) => left - times, all);
  return all > 0 && [
    h("h3", {}, heading),
    h("ul", { class: "tallies" }, listed.map(({ text, note, times }) =>
      h("li", {}, h("span", { class: "mono" }, text), " ", h("span", { class: "hint" }, joined(note, times > 1 && `${times} times`))))),
    more > 0 && h("p", { class: "hint" }, `and ${more.toLocaleString()} more`)];
}
