// Tells a deliberate press from one that was meant for whatever was there before.

/** Less than it takes to read and decide, and more than it takes to stop a finger. */
const readingMS = 700;

export class Pace {
  #readyAt = Infinity;
  #pressedAt = 0;
  /** @type {Map<Element, string>} */
  #places = new Map();
  #timer = 0;
  #onChange;

  /** @param {HTMLElement} area Holds the controls. @param {() => void} onChange Called when ready changes. */
  constructor(area, onChange) {
    this.#onChange = onChange;
    area.addEventListener("pointerdown", (event) => (this.#pressedAt = event.timeStamp), true);
    area.addEventListener("keydown", (event) => (this.#pressedAt = event.repeat ? -1 : event.timeStamp), true);
    area.addEventListener("click", () => setTimeout(() => (this.#pressedAt = 0)), true);
  }

  get ready() {
    return performance.now() >= this.#readyAt;
  }

  /** Notes that the person has something new before them. */
  hold() {
    this.#readyAt = performance.now() + readingMS;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#onChange, readingMS + 10);
    this.#onChange();
  }

  /** Holds if these are the first, or if one of the last call has since moved on the page or gone. @param {Element[]} elements */
  watch(...elements) {
    const before = this.#places;
    this.#places = new Map(elements.map((element) => {
      const { x, y } = element.getBoundingClientRect();
      return [element, `${Math.round(x + scrollX)} ${Math.round(y + scrollY)}`];
    }));
    const first = before.size === 0 && elements.length > 0;
    if (first || [...before].some(([element, place]) => this.#places.get(element) !== place)) this.hold();
  }

  /**
   * Reports whether the press being handled began when the controls were ready,
   * and is not a held key. A screen reader's press has no beginning.
   */
  deliberate() {
    return this.ready && (this.#pressedAt === 0 || this.#pressedAt >= this.#readyAt);
  }
}
