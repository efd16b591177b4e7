// What a person has typed and sent for one ask, and what came of it. It outlasts a
// turn to another ask. How the ask ended comes with the reply or by the stream,
// whichever is first: either may be lost.

import { change, messageOf, Refusal } from "./api.js";

/** How long after an ask's end the stream may yet say how it ended. */
const endingWaitMS = 3000;

export class Answer {
  reason = "";
  /** @type {import("./types.js").Ending | undefined} */
  #ending;
  #closedAt = Infinity;
  /** The answers that have been sent and not refused. @type {string[]} */
  #sent = [];
  /** @type {AbortController | undefined} */
  #sending;
  /** @type {"" | "late" | "cancelled"} */
  #mishap = "";
  #summary;
  #onChange;

  /** @param {string} summary The call's. @param {() => void} onChange */
  constructor(summary, onChange) {
    this.#summary = summary;
    this.#onChange = onChange;
  }

  get isSending() {
    return this.#sending !== undefined;
  }

  get wasSent() {
    return this.#sent.length > 0;
  }

  get isClosed() {
    return this.#closedAt < Infinity;
  }

  /** Whether there is no more to learn. */
  get isOver() {
    const waits = this.wasSent && !this.#ending && performance.now() < this.#closedAt + endingWaitMS;
    return this.isClosed && !this.isSending && !waits;
  }

  get hasCounted() {
    const resolution = this.#ending?.resolution ?? "";
    return this.#mishap !== "late" && this.#sent.some((answer) => resolution.startsWith(answer === "deny" ? "user_denied" : "user_approved"));
  }

  /** Notes that the ask is no longer open. @param {import("./types.js").Ending} [ending] */
  close(ending) {
    this.#closedAt = Math.min(this.#closedAt, performance.now());
    this.#ending ??= ending;
    if (ending) this.#sending?.abort();
  }

  /** It fails unless the ask has closed. @param {import("./types.js").Choice} choice @param {AbortSignal} [cancelled] */
  async send(choice, cancelled) {
    // A dialog outlasts its ask, whose id may in time stand for another call.
    if (this.isClosed) throw new Error(`this ask has ended: ${this.#words}.`);
    this.#sent.push(choice.answer);
    this.#sending = new AbortController();
    this.#mishap = "";
    this.#onChange();
    try {
      this.close(await change("answer", choice, this.#sending.signal, cancelled));
    } catch (error) {
      if (cancelled?.aborted) this.#mishap = "cancelled";
      if (error instanceof Refusal && [404, 409].includes(error.status)) {
        if (this.#sent.length === 1) this.#mishap = "late";
        this.close();
      } else if (error instanceof Refusal) {
        this.#sent.pop();
      }
      if (!this.isClosed) throw error;
    } finally {
      this.#sending = undefined;
      this.#onChange();
    }
  }

  get #words() {
    return this.#ending?.words ?? "no longer open";
  }

  /** Where it stands, or empty if there is nothing to say. */
  get remark() {
    if (this.isSending) return "Sending your answer…";
    if (this.isClosed) return this.wasSent ? `This ask has ended: ${this.#words}.` : `Settled without you: ${this.#words}.`;
    return this.wasSent ? "Your answer has had no reply. If it counted, this page will say so. You may answer again." : "";
  }

  /** What to tell the person once it is over. @returns {["good"|"bad"|"caution", string]} */
  get report() {
    const words = this.#words;
    if (!this.wasSent) return ["caution", `Settled without you (${words}): ${this.#summary}`];
    if (this.#mishap === "late") return ["caution", `Your answer came too late (${words}): ${this.#summary}`];
    if (!this.#ending) return ["caution", `See the timeline for how this ask ended: ${this.#summary}`];
    if (!this.hasCounted) return ["caution", `Your answer did not count (${words}): ${this.#summary}`];
    if (this.#mishap === "cancelled") return ["caution", `${messageOf(words)}, though you cancelled: ${this.#summary}`];
    return [this.#ending.resolution === "user_denied" ? "bad" : "good", `${messageOf(words)}: ${this.#summary}`];
  }
}
