// A function's instructions, with arrows for its jumps and links to what it calls.

/**
 * @typedef {{jump?: number, function?: number, import?: string, string?: string}} Referent
 * @typedef {[distance: number, text: string, referent?: Referent]} Instruction
 */

const LANES = 7;
const LANE_WIDTH = 7;
/** With more jumps, arrows would tell nothing. */
const MOST_ARROWS = 3000;

/**
 * @param {Instruction[]} instructions
 * @param {string} start the function's address
 * @param {(row: number) => HTMLElement} link to another function
 */
function disassembly(instructions, start, link) {
  let address = BigInt(start);
  const addresses = instructions.map(([distance]) => {
    address = BigInt.asUintN(64, address + BigInt(distance));
    return address.toString(16);
  });
  const jumps = instructions.flatMap(([, , to], line) =>
    to?.jump === undefined ? [] : [[line, line + to.jump]],
  );
  const landings = new Set(jumps.map(([, to]) => to));
  let reached = -1;

  /** @param {Referent} to @param {number} line */
  function referent(to, line) {
    if (to.function !== undefined) return link(to.function);
    if (to.import !== undefined) return el("span", "import", to.import);
    if (to.jump === undefined) return el("span", "string", JSON.stringify(to.string));
    const target = line + to.jump;
    const follow = () => {
      reached = target;
      rows.redraw();
      rows.reveal(target);
      rows.element.focus();
    };
    return button(`0x${addresses[target]}`, follow, "link");
  }

  const rows = codeRows("Disassembly", instructions.length, (line) => {
    const [, text, to] = instructions[line];
    const [before, after = ""] = text.split("@");
    const className = `line ${landings.has(line) ? "landing" : ""} ${line === reached ? "lit" : ""}`;
    return el(
      "div",
      className,
      el("span", "gutter address", addresses[line]),
      ...assembly(before),
      to && referent(to, line),
      after,
    );
  });
  rows.element.classList.add("with-arrows");
  if (jumps.length <= MOST_ARROWS) rows.sheet.append(arrows(jumps, instructions.length));

  const asText = () =>
    instructions
      .map(([, text, to], line) => {
        const name = () => (to ? referent(to, line).textContent : "");
        return `${addresses[line]}  ${text.replace("@", name)}\n`;
      })
      .join("");
  const title = counted(instructions.length, "instruction");
  return pane(title, copyButton("Copy", asText), rows.element);
}

/** With the operands in a column. @param {string} text */
function assembly(text) {
  const padded = text.replace(/^\S+ /, (mnemonic) => mnemonic.padEnd(8));
  return coloured(lex(padded, "assembly").flat());
}

/** Short jumps get the lanes nearest to the code. @param {number[][]} jumps @param {number} lines */
function arrows(jumps, lines) {
  const SVG = "http://www.w3.org/2000/svg";
  const [taken, edge] = [new Uint8Array(lines), (LANES + 1) * LANE_WIDTH];
  const paths = { forward: "", backward: "" };
  const length = (/** @type {number[]} */ [from, to]) => Math.abs(to - from);
  for (const [from, to] of jumps.toSorted((a, b) => length(a) - length(b))) {
    const span = taken.subarray(Math.min(from, to), Math.max(from, to) + 1);
    const busy = span.reduce((all, lanes) => all | lanes, 0);
    const lane = Math.min(31 - Math.clz32(~busy & (busy + 1)), LANES - 1);
    for (let line = 0; line < span.length; line++) span[line] |= 1 << lane;
    const [x, start, end] = [edge - (lane + 1) * LANE_WIDTH - 1.5, from, to];
    const y = (/** @type {number} */ line) => (line + 0.5) * LINE_HEIGHT;
    paths[to > from ? "forward" : "backward"] +=
      `M${edge} ${y(start)}H${x}V${y(end)}H${edge}m-3 -3l3 3l-3 3`;
  }
  const drawing = document.createElementNS(SVG, "svg");
  drawing.ariaHidden = "true";
  for (const [direction, steps] of Object.entries(paths)) {
    const path = drawing.appendChild(document.createElementNS(SVG, "path"));
    path.classList.add(direction);
    path.setAttribute("d", steps);
  }
  return drawing;
}
