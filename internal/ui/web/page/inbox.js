// The inbox: one ask being read, the queue behind it, and recent decisions.
// What is being read changes only when the person moves on, or it is settled.

import { Answer } from "./answer.js";
import { Ask } from "./ask.js";
import { decisionList } from "./decisions.js";
import { byId, button, h, update } from "./dom.js";
import { announce, say } from "./notice.js";
import { isLive, isOperator, state } from "./state.js";
import { count, joined, timeLeft } from "./words.js";

/** @type {Ask | undefined} */
let reading;
/** Of each ask that has been read, until it is over. @type {Map<string, Answer>} */
const answers = new Map();
/** The asks answered here, which the stream may list a moment longer. */
const answered = new Set();
/** The ask that a notification's link names, until the queue is known. */
let wanted = "";
let listed = 50;
let waiting = 0;
/** True while a row is pressed. Moving on to another ask would take it away. */
let pressing = false;

const [emptyHeading, emptyText] = [h("h2", { tabindex: -1 }), h("p")];
const empty = h("div", { class: "panel empty" }, emptyHeading, emptyText);

byId("lists").onpointerdown = () => (pressing = true);
for (const end of ["pointerup", "pointercancel", "contextmenu"]) {
  addEventListener(end, () => {
    if (pressing) setTimeout(drawInbox); // after the click
    pressing = false;
  }, true);
}

/** @param {string} id */
export function want(id) {
  wanted = id;
}

export function holdInbox() {
  reading?.hold();
}

export function drawInbox() {
  for (const id of answered) if (!state.cards.has(id)) answered.delete(id);
  choose();
  const open = openAsks();
  reading?.draw(open.some(({ id, here }) => here && id === reading?.card.id));
  if (!reading) drawEmpty();
  const behind = open.filter(({ id }) => id !== reading?.card.id);
  const recent = state.standing?.recent ?? [];
  update(byId("lists"),
    behind.length > 0 && h("div", { "data-key": "queue" },
      h("h2", {}, `Also waiting (${behind.length.toLocaleString()})`),
      h("ul", { class: "panel rows" }, behind.slice(0, listed).map(queueRow)),
      behind.length > listed && button("Show more", () => { listed += 200; drawInbox(); }, { class: "wide" })),
    recent.length > 0 && h("div", { "data-key": "recent" }, h("h2", {}, "Recent decisions"), decisionList(recent)));
  drawCount(open.length);
}

const openAsks = () => state.queue.open.filter(({ id }) => !answered.has(id));

function choose() {
  if (wanted && isLive() && state.standing && (isOperator() || state.standing.log.ready)) {
    if (state.cards.has(wanted)) turnTo(wanted);
    else say("caution", `${joined("That ask is no longer open", endingOf(wanted)?.words)}.`);
    wanted = "";
  }
  const id = reading?.card.id ?? "";
  const stays = reading?.isPinned || pressing;
  for (const [other, answer] of answers) {
    if (isLive() && !state.cards.has(other)) answer.close(endingOf(other));
    if (!answer.isOver || (other === id && stays)) continue;
    if (answer.wasSent || (other === id && isOperator())) say(...answer.report);
    if (answer.wasSent) answered.add(other);
    answers.delete(other);
  }
  if (answers.has(id)) {
    if (!stays && state.cards.has(id) && state.cards.get(id) !== reading?.card) turnTo(id);
    return;
  }
  const open = openAsks();
  const next = open.find(({ here }) => here) ?? open[0];
  if (next || reading) turnTo(next?.id ?? "");
}

/** @param {string} id */
const endingOf = (id) => state.queue.ended[id] ?? state.standing?.recent.find((entry) => entry.id === id);

/** @param {string} id */
function turnTo(id) {
  const area = byId("reading");
  const replaces = reading !== undefined;
  // A dialog that was opened from another has nowhere to give the focus back to.
  const focused = area.contains(document.activeElement) || (replaces && document.activeElement === document.body);
  const card = state.cards.get(id);
  reading = card && new Ask(card, answerTo(card), drawInbox);
  area.replaceChildren(reading?.element ?? empty);
  reading?.hold();
  if (focused) (reading?.heading ?? emptyHeading).focus({ preventScroll: true });
  if (replaces && !byId("inbox").hidden) scrollTo(0, 0);
}

/** @param {import("./types.js").Card} card */
function answerTo({ id, summary }) {
  const answer = answers.get(id) ?? new Answer(summary, drawInbox);
  answers.set(id, answer);
  return answer;
}

function drawEmpty() {
  const [title, text] = emptyWords();
  update(emptyHeading, title);
  update(emptyText, text);
  if (!empty.isConnected) byId("reading").replaceChildren(empty);
}

function emptyWords() {
  if (!isLive()) return ["Not connected", "Asks will appear here when the connection is back."];
  if (isOperator()) return ["Nothing is waiting", "While this page is open, a call that needs your answer appears here."];
  if (state.standing?.log.ready) return ["Nothing is waiting", "Open asks appear here. As an auditor you can read them, but not answer."];
  return ["Reading the log", "An auditor's page knows what is open once it has read the whole log."];
}

/** @param {{id: string, here: boolean}} place */
function queueRow({ id, here }) {
  const card = state.cards.get(id);
  const onclick = () => {
    turnTo(id);
    drawInbox();
    reading?.heading.focus({ preventScroll: true });
  };
  return card && h("li", { "data-key": id },
    h("button", { type: "button", onclick },
      h("span", { class: "mark asking", "aria-hidden": "true" }, "?"),
      h("span", { class: "summary mono" }, card.summary),
      h("span", { class: "detail" }, joined(card.asker, isOperator() && !here && "held elsewhere")),
      h("span", { class: "when" }, timeLeft(card.expires_at))));
}

/** @param {number} open */
function drawCount(open) {
  if (open > waiting) announce(`${count(open, "ask")} waiting. ${state.cards.get(openAsks()[open - 1].id)?.summary}`);
  waiting = open;
  byId("waiting").hidden = open === 0;
  update(byId("waiting"), open);
  document.title = open > 0 ? `(${open}) Authority` : "Authority";
}
