// A binary's code in address order, coloured by where it comes from.

const MAP_STRIPS = 4;
const STRIP_HEIGHT = 20;
const STRIP_GAP = 3;

class AddressMap {
  /** Which functions pass the table's filters. @type {number[]} */
  #shown = [];

  /**
   * @param {Table<BinaryFunction, any>} table
   * @param {(item: BinaryFunction) => string} colourOf the name of a CSS variable
   * @param {(item: BinaryFunction) => string} describe
   */
  constructor(table, colourOf, describe) {
    this.table = table;
    const functions = table.options.items;
    /** Where each function starts once the gaps are closed, and where the last ends. */
    this.starts = new Float64Array(functions.length + 1);
    functions.forEach(({ size }, row) => {
      this.starts[row + 1] = this.starts[row] + Math.max(size, 1);
    });
    this.stripBytes = this.starts[functions.length] / MAP_STRIPS;
    // Those that matter most are drawn first, so that they always find room.
    this.colours = [...new Set(["--modified", "--unknown", ...functions.map(colourOf)])];
    this.colourOf = Uint8Array.from(functions, (item) => this.colours.indexOf(colourOf(item)));

    this.canvas = el("canvas", { role: "img", ariaLabel: "Map of the code, coloured by library" });
    this.canvas.style.height = `${MAP_STRIPS * (STRIP_HEIGHT + STRIP_GAP) - STRIP_GAP}px`;
    this.cursor = el("div", "cursor");
    const tip = el("div", { className: "tip", hidden: true });
    this.canvas.onclick = (event) => {
      table.choose(this.#under(event));
      table.rows.element.focus();
    };
    this.canvas.onpointermove = (event) => {
      fill(tip, describe(functions[this.#under(event)]));
      tip.hidden = false;
      tip.style.left = `${Math.min(event.offsetX, this.canvas.clientWidth - tip.offsetWidth)}px`;
      tip.style.top = `${event.offsetY + 18}px`;
    };
    this.canvas.onpointerleave = () => {
      tip.hidden = true;
    };
    const labels = Array.from({ length: MAP_STRIPS }, (_, strip) =>
      el("span", "", functions[this.#holder(strip * this.stripBytes)].address),
    );
    const strips = el("div", "strips", this.canvas, this.cursor, tip);
    this.element = el("div", "map", el("div", "labels", ...labels), strips);
    new ResizeObserver(() => this.#draw()).observe(this.canvas);
    addEventListener("themechange", () => this.#draw());
    table.onchange = () => this.#follow();
  }

  /** @param {number} byte */
  #holder(byte) {
    let [low, high] = [0, this.starts.length - 2];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.starts[middle] <= byte) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** @param {MouseEvent} event */
  #under({ offsetX, offsetY }) {
    const strip = Math.floor(Math.max(0, offsetY) / (STRIP_HEIGHT + STRIP_GAP));
    return this.#holder((strip + offsetX / this.canvas.clientWidth) * this.stripBytes);
  }

  #follow() {
    const { chosen, shown } = this.table;
    if (shown !== this.#shown) {
      this.#shown = shown;
      this.#draw();
    }
    this.cursor.hidden = chosen < 0;
    if (chosen < 0) return;
    const [start, end] = [chosen, chosen + 1].map((row) => this.starts[row] / this.stripBytes);
    const strip = Math.floor(start);
    Object.assign(this.cursor.style, {
      left: `${100 * (start - strip)}%`,
      width: `${100 * (Math.min(end, strip + 1) - start)}%`,
      top: `${strip * (STRIP_HEIGHT + STRIP_GAP)}px`,
      height: `${STRIP_HEIGHT}px`,
    });
  }

  /** For each column of pixels, the share of each colour. @param {number[]} rows @param {number} columns */
  #shares(rows, columns) {
    const shares = new Float32Array(columns * this.colours.length);
    const scale = columns / (MAP_STRIPS * this.stripBytes);
    for (const row of rows) {
      const [start, end] = [this.starts[row] * scale, this.starts[row + 1] * scale];
      for (let column = Math.floor(start); column < end; column++) {
        const overlap = Math.min(end, column + 1) - Math.max(start, column);
        shares[column * this.colours.length + this.colourOf[row]] += overlap;
      }
    }
    return shares;
  }

  /** What the filters leave out stays as a faint ground. */
  #draw() {
    this.canvas.width = this.canvas.clientWidth;
    this.canvas.height = this.canvas.clientHeight;
    const all = this.table.order;
    if (this.#shown.length < all.length) this.#paint(all, 0.16);
    this.#paint(this.#shown, 1);
  }

  /** Where a column holds several functions, their colours are stacked. @param {number[]} rows @param {number} opacity */
  #paint(rows, opacity) {
    const { width } = this.canvas;
    const pen = this.canvas.getContext("2d");
    if (!pen) return;
    pen.globalAlpha = opacity;
    const style = getComputedStyle(this.canvas);
    const shares = this.#shares(rows, width * MAP_STRIPS);
    const filled = new Float32Array(width * MAP_STRIPS);
    this.colours.forEach((name, colour) => {
      pen.fillStyle = style.getPropertyValue(name);
      filled.forEach((below, column) => {
        const share = shares[column * this.colours.length + colour];
        if (share === 0) return;
        // However little there is of a colour, it can be seen.
        const height = Math.min(Math.max(share * STRIP_HEIGHT, 3), STRIP_HEIGHT - below);
        filled[column] += height;
        const bottom = Math.floor(column / width) * (STRIP_HEIGHT + STRIP_GAP) + STRIP_HEIGHT;
        pen.fillRect(column % width, bottom - filled[column], 1, height);
      });
    });
  }
}
