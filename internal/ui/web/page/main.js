// Signs in, follows the stream, and draws the view that the address names.

import { keyName, messageOf, noteConnection, Refusal, signIn } from "./api.js";
import { openDevices } from "./devices.js";
import { byId, h, update } from "./dom.js";
import { drawEnded } from "./ended.js";
import { drawInbox, holdInbox, want } from "./inbox.js";
import { drawSessions, windowIsOn } from "./sessions.js";
import { fold, isLive, isOperator, state } from "./state.js";
import { follow } from "./stream.js";
import { drawTimeline, openTimeline } from "./timeline.js";

const views = ["inbox", "sessions", "timeline"];
const nav = /** @type {HTMLElement} */ (document.querySelector("nav"));
let view = "inbox";
/** Under this name the browser keeps where it was going when it had to sign in first. */
const goalName = "authority-goal";

/** Returns why a link's token was not taken, if there was one and it was not. */
async function redeemLink() {
  if (location.pathname !== "/sign-in") return "";
  const token = location.hash.slice(1);
  history.replaceState(null, "", `/${localStorage.getItem(goalName) ?? ""}`);
  localStorage.removeItem(goalName);
  return signIn(token).then(() => "", (error) => `${messageOf(error).replace(/\.$/, "")}.`);
}

function route() {
  const [name, query] = location.hash.slice(1).split("?");
  if (name.startsWith("ask=")) want(name.slice("ask=".length));
  if (name === "timeline") openTimeline(query);
  view = views.includes(name) ? name : "inbox";
  for (const link of nav.querySelectorAll("a")) link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  scrollTo(0, 0);
  draw();
}

function draw() {
  const scrolled = scrollY;
  drawConnection();
  if (!state.standing) return;
  if (location.hash.startsWith("#ask=")) history.replaceState(null, "", "/"); // only now, since a sign-in may come first
  nav.hidden = byId("account").hidden = false;
  byId("armed").hidden = !state.rights.sessions.some(windowIsOn);
  for (const name of views) byId(name).hidden = name !== view;
  drawInbox();
  if (view === "sessions") {
    drawEnded();
    drawSessions();
  }
  if (view === "timeline") drawTimeline();
  if (scrollY !== scrolled) holdInbox(); // a page that has grown shorter has slid under the finger
}

function drawConnection() {
  const { away, problems = [], log } = state.standing ?? {};
  const banner = (/** @type {string} */ title, /** @type {string} */ text) => h("p", { class: "banner" }, h("b", {}, title), " ", text);
  update(byId("banners"),
    state.lost && banner("The web server is away.", state.lost),
    !state.lost && away && banner("The authority is away.", `This page recovers when it is back. ${messageOf(away)}`),
    problems.map((problem) => banner("A policy file is invalid.", problem)),
    log?.problem && banner("The timeline is behind.", messageOf(log.problem)));
  noteConnection(isLive());
  const live = isOperator() ? "Live" : "Read only";
  byId("connection").className = isLive() ? "live" : "";
  update(byId("connection"), isLive() ? live : state.standing ? "Offline" : "Connecting…");
}

/** @param {unknown} error */
function lose(error) {
  state.lost = error instanceof Refusal && error.status === 403 ? messageOf(error) : "No ask is offered here until it is back. This page keeps trying.";
  draw();
}

const signedInElsewhere = new Promise((resolve) => addEventListener("storage", ({ key }) => key === keyName && resolve(undefined)));
const linkFault = await redeemLink();
byId("account").onclick = openDevices;
onhashchange = route;
onresize = draw;
// A tap that wakes the screen, brings the window forward or closes a dialog answers nothing.
onfocus = document.onvisibilitychange = holdInbox;
document.addEventListener("close", holdInbox, true);
const ticking = setInterval(draw, 1000);
route();

await follow((frame) => {
  fold(frame);
  draw();
}, lose);

// The sign-in has ended. Loading afresh leaves nothing of what it showed.
if (state.standing) location.reload();
clearInterval(ticking);
const keepGoal = () => location.hash && localStorage.setItem(goalName, location.hash);
keepGoal();
[onhashchange, onresize] = [keepGoal, null];
update(byId("connection"));
update(byId("banners"));
update(byId("signed-out-why"), linkFault || "This browser is not signed in.");
byId("signed-out").hidden = false;
await signedInElsewhere;
location.reload();
