// A table to search, filter and sort, beside the details of its chosen row.

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {string} width as a grid track
 * @property {(item: Item, row: number) => Child} cell
 * @property {(item: Item, row: number) => number | string} key to sort by
 * @property {boolean} [isNumber] it stands to the right, and is sorted with the largest first
 */

/**
 * @template Item
 * @typedef {{label: string, tone?: Tone, test: (item: Item) => unknown}} Filter
 */

/**
 * @template Item, Detail
 * @typedef {object} TableOptions
 * @property {Item[]} items
 * @property {Column<Item>[]} columns
 * @property {Filter<Item>[]} filters one holds at a time
 * @property {string} searched what the search looks at
 * @property {(item: Item) => (string | null | undefined)[]} words
 * @property {(item: Item, row: number) => Promise<Detail>} load
 * @property {(item: Item, detail: Detail, row: number) => Child[]} show
 * @property {string} empty what to say if there is no item
 * @property {number} [first] the row that is chosen at first
 * @property {(word: string) => ((item: Item) => boolean) | undefined} [alsoFinds]
 * @property {(item: Item) => string} [rowClass]
 */

/** @template Item, Detail */
class Table {
  /** The rows that pass, in the order shown. @type {number[]} */
  shown = [];
  chosen = -1;
  /** Told when `shown` or `chosen` changes. */
  onchange = () => {};
  /** What each set of chips asks for. @type {Map<unknown, (item: Item) => unknown>} */
  #filters = new Map();
  /** @type {string[] | undefined} */
  #texts;
  #unrecorded = 0;

  /** @param {TableOptions<Item, Detail>} options */
  constructor(options) {
    this.options = options;
    this.order = options.items.map((_, row) => row);
    this.search = el("input", {
      type: "search",
      placeholder: options.searched,
      ariaLabel: "Search",
    });
    this.search.spellcheck = false;
    this.search.oninput = () => this.refilter();
    this.search.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== "ArrowDown") return;
      event.preventDefault();
      this.rows.element.focus();
    };
    this.count = el("span", { className: "count", role: "status" });
    this.rows = new Rows("table", 26, (place) => this.#row(place));
    Object.assign(this.rows.element, { role: "grid", ariaLabel: "Results" });
    this.rows.element.onkeydown = (event) => this.#key(event);
    this.detail = el("section", { className: "detail", ariaLabel: "Details", tabIndex: -1 });
    const choices = options.filters.flatMap(({ label, tone, test }) => {
      const count = options.items.filter(test).length;
      return count ? [{ content: [label, el("b", tone, grouped(count))], test }] : [];
    });
    const tools = el("div", "tools", this.search, this.chips(choices), this.count);
    const list = el("section", "list", tools, this.#heading(), this.rows.element);
    list.style.setProperty("--columns", options.columns.map((it) => it.width).join(" "));
    this.element = el("div", "split", list, divider(list), this.detail);
  }

  /** Once it is on the page. */
  start() {
    const { items, first = 0 } = this.options;
    const follow = () => this.choose(Math.min(whereabouts("row") ?? first, items.length - 1));
    this.chosen = first;
    this.refilter();
    follow();
    addEventListener("hashchange", follow);
    // Before a link adds to the history, so that Back comes here.
    addEventListener("click", () => this.#record(), { capture: true });
    shortcut("/", "Search", () => this.search.select());
    shortcut("j", "Next row, as ↓ in the table", () => this.step(1));
    shortcut("k", "Previous row, as ↑", () => this.step(-1));
    shortcut("Escape", "Back to the table; Enter goes to the code", () =>
      this.rows.element.focus(),
    );
    this.rows.element.focus();
  }

  refilter() {
    const { items, words, alsoFinds } = this.options;
    const wanted = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const tests = wanted.map((word) => {
      this.#texts ??= items.map((item) => words(item).join("\n").toLowerCase());
      const [texts, other] = [this.#texts, alsoFinds?.(word)];
      return (/** @type {number} */ row) => texts[row].includes(word) || other?.(items[row]);
    });
    const filters = [...this.#filters.values()];
    this.shown = this.order.filter(
      (row) => filters.every((test) => test(items[row])) && tests.every((test) => test(row)),
    );
    const isAll = this.shown.length === items.length;
    fill(this.count, !isAll && `${grouped(this.shown.length)} of `, grouped(items.length));
    this.rows.element.ariaRowCount = String(this.shown.length);
    this.rows.reset(this.shown.length);
    if (this.shown.includes(this.chosen)) this.#mark();
    else this.choose(this.shown[0] ?? -1);
  }

  /** @param {number} rows */
  step(rows) {
    const place = Math.max(
      0,
      Math.min(this.shown.indexOf(this.chosen) + rows, this.shown.length - 1),
    );
    if (place in this.shown && this.shown[place] !== this.chosen) this.choose(this.shown[place]);
  }

  /** @param {number} row */
  async choose(row) {
    const { items, load, show, empty } = this.options;
    this.chosen = row;
    this.#mark();
    if (row < 0)
      return fill(this.detail, el("p", "empty", items.length ? "Nothing matches." : empty));
    // Browsers limit how often the address may change.
    clearTimeout(this.#unrecorded);
    this.#unrecorded = setTimeout(() => this.#record(), 300);
    const detail = await load(items[row], row);
    if (row !== this.chosen) return;
    const hadFocus = this.detail.contains(document.activeElement);
    fill(this.detail, ...show(items[row], detail, row));
    if (hadFocus) this.#enter();
  }

  #record() {
    if (this.chosen >= 0) history.replaceState(null, "", linkToRow(this.chosen));
  }

  #mark() {
    const place = this.shown.indexOf(this.chosen);
    if (place >= 0) this.rows.reveal(place);
    for (const row of this.rows.window.children) {
      row.ariaSelected = String(row.id === `row-${this.chosen}`);
    }
    this.rows.element.setAttribute("aria-activedescendant", `row-${this.chosen}`);
    this.onchange();
  }

  #enter() {
    const code = this.detail.querySelector(".rows");
    (code instanceof HTMLElement ? code : this.detail).focus();
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const [page, all] = [this.rows.pageRows, this.shown.length];
    const steps = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      End: all,
      Home: -all,
    };
    const rows = new Map(Object.entries(steps)).get(event.key);
    if (rows) this.step(rows);
    else if (event.key === "Enter") this.#enter();
    else return;
    event.preventDefault();
  }

  /** @param {number} place */
  #row(place) {
    const { items, columns, rowClass } = this.options;
    const row = this.shown[place];
    const cells = columns.map(({ cell, isNumber }) =>
      el("div", { role: "gridcell", className: isNumber ? "number" : "" }, cell(items[row], row)),
    );
    const properties = {
      id: `row-${row}`,
      className: `row ${rowClass?.(items[row]) ?? ""}`,
      role: "row",
      ariaRowIndex: String(place + 1),
      ariaSelected: String(row === this.chosen),
      onclick: () => this.choose(row),
    };
    return el("div", properties, ...cells);
  }

  #heading() {
    const titles = this.options.columns.map(({ title, key, isNumber }) => {
      const sort = () => {
        const { order = isNumber ? "up" : "down" } = own.dataset;
        for (const other of titles) delete other.dataset.order;
        own.dataset.order = order === "up" ? "down" : "up";
        const [keys, sign] = [this.options.items.map(key), order === "up" ? -1 : 1];
        this.order.sort((a, b) => (keys[a] === keys[b] ? a - b : keys[a] < keys[b] ? -sign : sign));
        this.chosen = -1;
        this.refilter();
      };
      const own = button(title, sort, isNumber ? "number" : "");
      own.title = "Sort";
      return own;
    });
    return el("div", "heading", ...titles);
  }

  /**
   * Buttons of which one at a time filters the rows.
   * @param {{content: Child[], test: (item: Item) => unknown, title?: string}[]} choices
   */
  chips(choices) {
    const buttons = choices.map(({ content, test, title = "" }) => {
      const onclick = () => {
        const isOn = own.ariaPressed !== "true";
        for (const other of buttons) other.ariaPressed = String(isOn && other === own);
        if (isOn) this.#filters.set(choices, test);
        else this.#filters.delete(choices);
        this.refilter();
      };
      const own = el(
        "button",
        { className: "chip", ariaPressed: "false", title, onclick },
        ...content,
      );
      return own;
    });
    return el("div", "chips", ...buttons);
  }
}

/** Drags the right edge of `left`. @param {HTMLElement} left */
function divider(left) {
  const bar = el("div", { className: "divider", role: "separator", tabIndex: 0 });
  bar.ariaLabel = "Width of the table";
  /** @param {number} pixels */
  const widen = (pixels) => {
    left.style.flexBasis = `${Math.min(85, Math.max(15, (100 * pixels) / innerWidth))}%`;
  };
  bar.onpointerdown = (event) => bar.setPointerCapture(event.pointerId);
  bar.onpointermove = (event) => bar.hasPointerCapture(event.pointerId) && widen(event.clientX);
  bar.onkeydown = ({ key }) => {
    if (key === "ArrowLeft") widen(left.offsetWidth - 40);
    if (key === "ArrowRight") widen(left.offsetWidth + 40);
  };
  return bar;
}
