// The ask being read, and its answers.

import { messageOf } from "./api.js";
import { openForm } from "./dialog.js";
import { button, disable, h, update } from "./dom.js";
import { effectRows } from "./effects.js";
import { openGrant } from "./grant.js";
import { Lines } from "./lines.js";
import { say } from "./notice.js";
import { Pace } from "./pace.js";
import { isLive, isOperator } from "./state.js";
import { timeLeft } from "./words.js";

export class Ask {
  #left = h("span", { class: "left" });
  #remark = h("p", { class: "remark", role: "status" });
  #reason = h("input", { type: "text", "aria-label": "Reason to deny (optional)", placeholder: "Reason to deny", autocomplete: "off" });
  #allow = button("Allow once", () => this.#whenRead((cancelled) => this.#send({ id: this.card.id, answer: "allow" }, cancelled)), { class: "primary" });
  #grant = button("Allow and grant…", () => this.#whenRead(async () => this.#openGrant()));
  #deny = h("button", { class: "danger" }, "Deny");
  #answers = h("form", { class: "answers" }, this.#allow, this.#grant, this.#reason, this.#deny);
  #pace = new Pace(this.#answers, () => this.#enable());
  /** @type {HTMLDialogElement | undefined} */
  #dialog;
  #answer;
  #lines;
  #onChange;

  /**
   * @param {import("./types.js").Card} card @param {import("./answer.js").Answer} answer
   * @param {() => void} onChange Called when isPinned may have changed.
   */
  constructor(card, answer, onChange) {
    this.card = card;
    this.#answer = answer;
    this.#onChange = onChange;
    this.#lines = new Lines(card.body);
    this.heading = h("h2", { tabindex: -1 }, card.title);
    this.element = h("article", { class: "panel ask", "aria-label": card.title, "data-id": card.id },
      h("div", { class: "top" }, this.heading, this.#left),
      h("p", { class: "who" }, card.who),
      this.#lines.element,
      card.warnings?.map((text) => h("p", { class: "warning" }, h("b", {}, "Note: "), text)),
      h("dl", {},
        effectRows(card.does),
        card.folder && [h("dt", {}, "In"), h("dd", { class: "mono" }, card.folder)],
        card.why && [h("dt", {}, "Why"), card.why.map((text) => h("dd", {}, text))]),
      isOperator() && this.#answers,
      this.#remark);
    this.#answers.onsubmit = (event) => {
      event.preventDefault();
      if (this.#pace.deliberate()) this.#send({ id: card.id, answer: "deny", reason: answer.reason.trim() }).catch(complain);
    };
    this.#reason.value = answer.reason;
    this.#reason.oninput = this.#reason.onblur = () => {
      answer.reason = this.#reason.value;
      setTimeout(onChange);
    };
  }

  /** While it is, the ask stays though it is settled: the next keys are still meant for it. */
  get isPinned() {
    return Boolean(this.#dialog?.open) || (document.activeElement === this.#reason && this.#reason.value !== "");
  }

  /** Makes the answers wait a moment, as when the page comes into view. */
  hold() {
    this.#pace.hold();
  }

  /** Call it once the element is in the document. @param {boolean} here Whether the ask is offered to this page. */
  draw(here) {
    update(this.#left, this.#answer.isClosed ? "settled" : timeLeft(this.card.expires_at));
    const elsewhere = isOperator() && !here && "A link or a nearer terminal has this ask. You may still answer it.";
    update(this.#remark, this.#answer.remark || elsewhere);
    if (this.#answer.isOver && this.#answer.hasCounted) this.#dialog?.close(); // its reply was lost
    this.#lines.seen();
    this.#pace.watch(this.#answers);
    this.#enable();
  }

  #enable() {
    const off = !this.#pace.ready || !isLive() || this.#answer.isSending || this.#answer.isClosed;
    disable(this.#allow, off);
    disable(this.#deny, off);
    disable(this.#grant, off || this.card.suggested.length === 0);
    this.#grant.title = this.card.suggested.length === 0 ? "No grant can cover this call." : "";
  }

  /** Goes on at once only if the whole call has been in view. @param {(cancelled?: AbortSignal) => Promise<void>} proceed */
  #whenRead(proceed) {
    if (!this.#pace.deliberate()) return;
    if (this.#lines.seen()) {
      proceed().catch(complain);
      return;
    }
    this.#pin(openForm("You have not seen all of this call", "Go on anyway", proceed,
      h("p", {}, "It goes on below what is shown. Scroll its text to the end to read the rest.")));
  }

  #openGrant() {
    this.#pin(openGrant(this.card, (choice, cancelled) => this.#send(choice, cancelled)));
  }

  /** @param {HTMLDialogElement} dialog */
  #pin(dialog) {
    this.#dialog = dialog;
    dialog.addEventListener("close", this.#onChange);
  }

  /** @param {import("./types.js").Choice} choice @param {AbortSignal} [cancelled] */
  #send(choice, cancelled) {
    if (!this.#dialog?.open) this.heading.focus({ preventScroll: true }); // in the reason, it would pin the ask
    return this.#answer.send(choice, cancelled);
  }
}

/** @param {unknown} error */
const complain = (error) => say("caution", messageOf(error));
