// The page of `diff`.

/**
 * @typedef {{instructions: number, branches: number, calls: number, mentions: string[]}} ChangedPart
 * @typedef {{added: ChangedPart, removed: ChangedPart, numbers: number}} Change
 *
 * @typedef {object} Pair or a function that only one build has
 * @property {"changed" | "added" | "removed" | "equivalent" | "identical"} verdict
 * @property {string} [old]
 * @property {string} [new]
 * @property {string | null} [name]
 * @property {string} [demangled]
 * @property {string} [old_name]
 * @property {[string, string]} [within]
 * @property {number} [similarity]
 * @property {string} [paired_by]
 * @property {number} [confidence]
 * @property {number} [size]
 * @property {Change} [change]
 *
 * @typedef {{old: BinaryFile, new: BinaryFile, pairs: Pair[], added_functions: BinaryFunction[], removed_functions: BinaryFunction[], warnings?: string[]}} Diff
 * @typedef {{address: string, text: string} | null} DiffSide
 * @typedef {{old: DiffSide, new: DiffSide, difference: "none" | "minor" | "real"}} DiffRow
 */

/** In the order of the table. @type {Record<Pair["verdict"], Tone>} */
const DIFF_TONES = {
  changed: "warn",
  added: "good",
  removed: "bad",
  equivalent: "plain",
  identical: "plain",
};

/** @param {Part<Diff, DiffRow[]>} part */
function diffPage({ result, detail }) {
  /** @type {Pair[]} */
  const all = [
    ...result.pairs,
    ...result.added_functions.map((it) => ({
      ...it,
      verdict: /** @type {const} */ ("added"),
      new: it.address,
    })),
    ...result.removed_functions.map((it) => ({
      ...it,
      verdict: /** @type {const} */ ("removed"),
      old: it.address,
    })),
  ];
  const verdicts = Object.keys(DIFF_TONES);
  const items = all
    .map((pair, listing) => ({ ...pair, listing, address: pair.new ?? pair.old ?? "" }))
    .sort(
      (a, b) =>
        verdicts.indexOf(a.verdict) - verdicts.indexOf(b.verdict) || (b.size ?? 0) - (a.size ?? 0),
    );

  /** @type {Table<(typeof items)[number], DiffRow[]>} */
  const table = new Table({
    items,
    columns: [
      {
        title: "Verdict",
        width: "13ch",
        cell: (it) => badge(it.verdict, DIFF_TONES[it.verdict]),
        key: (_, row) => row,
      },
      { title: "Name", width: "minmax(12ch, 1fr)", cell: labelOf, key: labelOf },
      {
        title: "Instructions",
        width: "14ch",
        isNumber: true,
        cell: (it) => it.change && tally(it.change),
        key: ({ change }) =>
          change ? change.added.instructions + change.removed.instructions : -1,
      },
      {
        title: "Similarity",
        width: "14ch",
        isNumber: true,
        cell: (it) => it.change && meter(it.similarity ?? 0),
        key: (it) => it.similarity ?? -1,
      },
    ],
    filters: Object.entries(DIFF_TONES).map(([verdict, tone]) => ({
      label: verdict[0].toUpperCase() + verdict.slice(1),
      tone,
      test: (it) => it.verdict === verdict,
    })),
    searched: "Name, address, callee or string",
    words: (it) => [
      labelOf(it),
      it.name,
      it.old_name,
      it.old,
      it.new,
      it.change?.added.mentions.join(),
      it.change?.removed.mentions.join(),
    ],
    empty: "Neither file has a function.",
    load: (pair) => detail(pair.listing),
    show: (pair, rows) => [pairHeading(pair), rows.length > 0 && sideBySide(pair, rows)],
  });
  table.element.classList.add("narrow");

  /** @param {string} side @param {BinaryFile} file */
  const line = (side, { path, format, arch, sha256 }) =>
    facts(
      el("b", "", side),
      path,
      `${format.toUpperCase()} ${arch}`,
      el("code", "hash", `sha256 ${sha256}`),
    );
  const overview = [
    line("old", result.old),
    line("new", result.new),
    notices("warning", result.warnings ?? [], "warn"),
  ];
  return { overview, table };
}

/** @param {Change} change */
function tally({ added, removed, numbers }) {
  /** @param {string} sign @param {number} count @param {Tone} tone */
  const part = (sign, count, tone) => count > 0 && el("span", tone, ` ${sign}${count}`);
  return el(
    "span",
    "",
    part("+", added.instructions, "good"),
    part("−", removed.instructions, "bad"),
    part("~", numbers, "warn"),
  );
}

/** @param {Pair & {address: string}} pair */
function pairHeading(pair) {
  const { change, verdict, confidence } = pair;
  /** @param {string} label @param {ChangedPart} [part] */
  const only = (label, part) => {
    if (!part?.instructions) return null;
    const { instructions, branches, calls, mentions } = part;
    const counts = [
      counted(instructions, "instruction"),
      branches && counted(branches, "branch", "branches"),
      calls && counted(calls, "call"),
    ];
    return labelled(label, [
      el("span", "faint", counts.filter(Boolean).join(", ")),
      ...mentions.map((it) => el("span", "", it)),
    ]);
  };
  return el(
    "div",
    "about",
    el("h2", "", labelOf(pair)),
    facts(
      badge(verdict, DIFF_TONES[verdict]),
      el("code", "", [pair.old, pair.new].filter(Boolean).join(" → ")),
      pair.within && `in ${pair.within[1]}`,
      pair.size && counted(pair.size, "byte"),
      pair.old_name && `was ${pair.old_name}`,
      pair.paired_by &&
        `paired by ${pair.paired_by}${confidence ? `, confidence ${Math.min(confidence, 0.999).toFixed(3)}` : ""}`,
      change?.numbers && `${counted(change.numbers, "number")} changed`,
    ),
    only("only new", change?.added),
    only("only old", change?.removed),
    verdict === "identical" &&
      notice("The same instructions, which lead to the same functions and data."),
    verdict === "equivalent" &&
      notice("The same but for registers, spill slots, order or line numbers."),
  );
}

/** @param {Pair} pair @param {DiffRow[]} rows */
function sideBySide(pair, rows) {
  const isPair = Boolean(pair.old && pair.new);
  const wanted = pair.verdict === "changed" ? "real" : "minor";
  // A difference goes on until the two sides agree again.
  /** @type {number[]} */
  const starts = [];
  let hasAgreed = true;
  rows.forEach(({ difference }, row) => {
    if (isPair && difference === wanted && hasAgreed) starts.push(row);
    hasAgreed = difference === "none" || (hasAgreed && difference !== wanted);
  });
  let current = 0;
  /** @param {DiffSide} side @param {string} className */
  const half = (side, className) =>
    el(
      "div",
      { className: `half ${side ? className : "absent"}`, title: printable(side?.text ?? "") },
      side && el("span", "gutter address", side.address.slice(2)),
      ...(side ? assembly(side.text) : []),
    );
  const listing = codeRows("Old and new instructions", rows.length, (place) => {
    const row = rows[place];
    if (!isPair) return el("div", "line", half(row.old ?? row.new, ""));
    const className = `line pair ${row.difference} ${place === starts[current] ? "current" : ""}`;
    return el("div", className, half(row.old, "old"), half(row.new, "new"));
  });
  listing.element.classList.toggle("fitted", isPair);

  const position = el("span", "faint");
  /** @param {number} step */
  const move = (step) => {
    if (starts.length === 0) return;
    current = (current + step + starts.length) % starts.length;
    fill(position, `difference ${current + 1} of ${grouped(starts.length)}`);
    listing.redraw();
    listing.reveal(starts[current], true);
  };
  queueMicrotask(() => move(0));
  shortcut("n", "Next difference", () => move(1));
  shortcut("p", "Previous difference", () => move(-1));
  const tools = el(
    "span",
    "buttons",
    position,
    button("Previous", () => move(-1)),
    button("Next", () => move(1)),
  );
  return pane(
    isPair ? "Old and new" : counted(rows.length, "instruction"),
    starts.length > 0 && tools,
    listing.element,
  );
}
