// A list of any length, of which only the rows in sight exist.

/** Browsers cannot lay out much more. A longer list scrolls faster than its scroll bar. */
const TALLEST = 8_000_000;
const SPARE_ROWS = 12;

class Rows {
  count = 0;
  /** @type {Map<number, HTMLElement>} */
  #made = new Map();

  /** @param {string} className @param {number} height of a row @param {(row: number) => HTMLElement} make */
  constructor(className, height, make) {
    this.height = height;
    this.make = make;
    this.window = el("div", { className: "window", role: "none" });
    this.sheet = el("div", { className: "sheet", role: "none" }, this.window);
    this.element = el("div", { className: `rows ${className}`, tabIndex: 0 }, this.sheet);
    this.element.style.setProperty("--row", `${height}px`);
    this.element.addEventListener("scroll", () => this.draw(), { passive: true });
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  /** @param {number} count */
  reset(count) {
    this.count = count;
    this.sheet.style.height = `${Math.min(count * this.height, TALLEST)}px`;
    this.redraw();
  }

  redraw() {
    this.#made.clear();
    this.window.replaceChildren();
    this.draw();
  }

  get pageRows() {
    return Math.max(1, Math.floor(this.element.clientHeight / this.height) - 1);
  }

  /** Pixels of rows for each pixel that is scrolled. */
  get #gearing() {
    const seen = this.element.clientHeight;
    return Math.max(1, (this.count * this.height - seen) / (TALLEST - seen));
  }

  draw() {
    const { scrollTop, clientHeight } = this.element;
    const offset = scrollTop * this.#gearing;
    const first = Math.max(0, Math.floor(offset / this.height) - SPARE_ROWS);
    const end = Math.min(this.count, Math.ceil((offset + clientHeight) / this.height) + SPARE_ROWS);
    for (const [row, element] of this.#made) {
      if (row >= first && row < end) continue;
      element.remove();
      this.#made.delete(row);
    }
    // Rows that stay are not moved, so that they keep the focus and the selection.
    /** @type {HTMLElement | null} */
    let next = null;
    for (let row = end - 1; row >= first; row--) {
      /** @type {HTMLElement} */
      const element = this.#made.get(row) ?? this.window.insertBefore(this.make(row), next);
      this.#made.set(row, element);
      next = element;
    }
    this.window.style.top = `${first * this.height - offset + scrollTop}px`;
  }

  /**
   * Scrolls just far enough for a step, and otherwise puts the row near the top.
   * @param {number} row
   */
  reveal(row, always = false) {
    const seen = this.element.clientHeight;
    const [top, offset] = [row * this.height, this.element.scrollTop * this.#gearing];
    const nearest = Math.min(Math.max(offset, top + this.height - seen), top);
    const isStep = !always && Math.abs(nearest - offset) <= 2 * this.height;
    this.element.scrollTop =
      (isStep ? nearest : top - Math.min(seen / 3, 5 * this.height)) / this.#gearing;
    this.draw();
  }
}
