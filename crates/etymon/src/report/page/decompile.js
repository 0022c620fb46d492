// The page of `decompile`.

/**
 * @typedef {"verified" | "unchecked" | "differs" | "failed"} Verdict
 * @typedef {{qualname: string, verdict: Verdict, engine?: string, reason?: string}} PythonFunction
 *
 * @typedef {object} PythonModule
 * @property {string} input
 * @property {string} [member]
 * @property {string | null} python
 * @property {Verdict} verdict
 * @property {string} [checked_with]
 * @property {boolean} [entry_script]
 * @property {string[]} [notes]
 * @property {string} [error]
 * @property {PythonFunction[]} functions
 *
 * @typedef {{source: string | null, listings: {lines: [number, number], bytecode: string}[], lexed?: Token[][], scrolled?: number}} Recovered
 * @typedef {PythonFunction & {module: PythonModule, number: number, place: number}} PythonRow
 */

/** @type {Record<Verdict, [Tone, string]>} */
const VERDICTS = {
  verified: ["good", "compiled again, to equivalent bytecode"],
  unchecked: ["plain", "nothing is known to be wrong, but the check did not run"],
  differs: ["warn", "compiled again, to other bytecode"],
  failed: ["bad", "no source was found"],
};

/** @param {Verdict} verdict */
function verdictBadge(verdict) {
  return badge(verdict, VERDICTS[verdict][0]);
}

/** @param {PythonModule} module */
function moduleName({ input, member }) {
  return member ?? input.slice(input.lastIndexOf("/") + 1);
}

/** @param {Part<{modules: PythonModule[], notes: string[]}, Recovered>} part */
function decompilePage({ result: { modules, notes }, detail }) {
  /** @type {PythonRow[]} */
  const items = modules.flatMap((module, number) => {
    // What was refused, or was source already, has no functions.
    const whole = [{ qualname: "<module>", verdict: module.verdict }];
    const functions = module.functions.length > 0 ? module.functions : whole;
    return functions.map((it, place) => ({ ...it, module, number, place }));
  });
  /** @param {PythonRow} item */
  const nameCell = ({ module, place, qualname }) =>
    place > 0
      ? el("span", "nested", qualname)
      : el("b", "", module.entry_script && badge("entry", "hot"), moduleName(module));

  /** @type {Table<PythonRow, Recovered>} */
  const table = new Table({
    items,
    columns: [
      {
        title: "Module or function",
        width: "minmax(12ch, 1fr)",
        cell: nameCell,
        key: (_, row) => row,
      },
      {
        title: "Verdict",
        width: "13ch",
        isNumber: true,
        cell: (it) => verdictBadge(it.verdict),
        key: (it) => Object.keys(VERDICTS).indexOf(it.verdict),
      },
    ],
    filters: [
      { label: "Modules", test: (it) => it.place === 0 },
      ...Object.entries(VERDICTS).map(([verdict, [tone]]) => ({
        label: verdict[0].toUpperCase() + verdict.slice(1),
        tone,
        test: (/** @type {PythonRow} */ it) => it.verdict === verdict,
      })),
    ],
    searched: "Module or function",
    words: (it) => [it.module.input, it.module.member, it.qualname, it.engine],
    first: Math.max(
      0,
      items.findIndex((it) => it.module.entry_script),
    ),
    rowClass: (it) => (it.place === 0 ? "opens" : ""),
    empty: "No module was found.",
    load: (item) => detail(item.number),
    show: (item, recovered, row) => [
      pythonHeading(item),
      sourceAndBytecode(item, recovered, (place) => table.choose(row - item.place + place)),
    ],
  });
  table.element.classList.add("narrowest");

  const tallies = Object.keys(VERDICTS).map((verdict) => {
    const count = modules.filter((module) => module.verdict === verdict).length;
    return count > 0 && `${grouped(count)} ${verdict}`;
  });
  const overview = [
    facts(el("b", "", counted(modules.length, "module")), ...tallies),
    notices("note", notes, "plain"),
  ];
  return { overview, table };
}

/** @param {PythonRow} item */
function pythonHeading({ module, place, qualname, verdict, engine, reason }) {
  return el(
    "div",
    "about",
    el("h2", "", place > 0 ? qualname : moduleName(module)),
    facts(
      el("span", "", verdictBadge(verdict), VERDICTS[verdict][1]),
      engine && `${engine} engine`,
      module.python && `Python ${module.python}`,
      module.checked_with && `checked with ${module.checked_with}`,
      el("code", "", [module.input, module.member].filter(Boolean).join("!")),
    ),
    reason && notice(reason, VERDICTS[verdict][0]),
    module.error && notice(module.error, "bad"),
    notices("note", module.notes ?? [], "plain"),
  );
}

/** @param {PythonRow} item @param {Recovered} recovered @param {(place: number) => void} choose */
function sourceAndBytecode({ module, place }, recovered, choose) {
  const { source, listings } = recovered;
  if (source === null) return null;
  recovered.lexed ??= lex(source.trimEnd(), "python");
  const lines = recovered.lexed;
  // The innermost function of each line, which the longer ones give way to.
  const owners = new Uint32Array(lines.length);
  const length = (/** @type {number} */ at) => listings[at].lines[1] - listings[at].lines[0];
  for (const at of [...listings.keys()].sort((a, b) => length(b) - length(a))) {
    if (length(at) > 0) owners.fill(at, listings[at].lines[0] - 1, listings[at].lines[1] - 1);
  }
  // A lambda or a comprehension has no lines of its own, and is near the function before it.
  const near = listings.findLastIndex((_, at) => at <= place && length(at) > 0);
  const [start, end] = listings[near]?.lines ?? [0, 0];

  const text = codeRows("Source", lines.length, (line) => {
    const isLit = place > 0 && near === place && line + 1 >= start && line + 1 < end;
    const verdict = module.functions[owners[line]]?.verdict ?? module.verdict;
    const element = sourceLine(
      line + 1,
      `judged ${verdict} ${isLit ? "lit" : ""}`,
      ...coloured(lines[line]),
    );
    element.onclick = () => {
      if (owners[line] === place || !getSelection()?.isCollapsed) return;
      recovered.scrolled = text.element.scrollTop;
      choose(owners[line]);
    };
    return element;
  });
  // After a click, the source stays where it was.
  const { scrolled } = recovered;
  recovered.scrolled = undefined;
  queueMicrotask(() => {
    if (scrolled === undefined) text.reveal(start - 1, true);
    else text.element.scrollTop = scrolled;
  });

  const { bytecode = "" } = listings[place] ?? {};
  const steps = lex(bytecode.trimEnd(), "bytecode");
  const listing = codeRows("Bytecode", steps.length, (line) =>
    el("div", "line", ...coloured(steps[line])),
  );
  return el(
    "div",
    "panes",
    pane(
      "Source",
      copyButton("Copy", () => source),
      text.element,
    ),
    bytecode &&
      pane(
        "Bytecode",
        copyButton("Copy", () => bytecode),
        listing.element,
      ),
  );
}
