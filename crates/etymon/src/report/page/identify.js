// The page of `identify`.

/**
 * @typedef {object} BinaryFunction
 * @property {string} address
 * @property {number} size
 * @property {string | null} name
 * @property {string} [demangled]
 * @property {string} [member]
 * @property {string} [section]
 * @property {string[]} [other_names]
 * @property {"symbol" | "match"} [origin]
 * @property {string} [library]
 * @property {number} [confidence]
 * @property {string} [match]
 * @property {boolean} [modified]
 * @property {string} [in_place_of]
 * @property {string} [clue]
 *
 * @typedef {object} Library
 * @property {string} name
 * @property {string[]} versions
 * @property {string} [version]
 * @property {{after: string | null, before: string | null}} version_range
 * @property {number} functions
 * @property {number} identical
 * @property {number} share
 *
 * @typedef {object} Candidate
 * @property {string} name
 * @property {string} [demangled]
 * @property {string} library
 * @property {number} confidence
 * @property {number} similarity
 * @property {string} match
 * @property {number} reference_size
 * @property {number} library_functions
 * @property {{relation: string, name: string, function?: number, agrees: boolean}[]} context
 * @property {string} [taken_by]
 *
 * @typedef {{path: string, sha256: string, format: string, arch: string, code_bytes: number}} BinaryFile
 * @typedef {{name: string, version?: string}} Toolchain
 * @typedef {{file: BinaryFile, toolchains: Toolchain[], libraries: Library[], functions: BinaryFunction[], clues: string[], warnings?: string[]}} Identification
 * @typedef {{candidates: Candidate[], other_names: string[], used_by: number[], instructions: Instruction[]}} Evidence
 * @typedef {(row: number) => HTMLElement} Linker
 */

/** Of `theme.css`. The largest libraries get one each, and the rest share the last. */
const LIBRARY_COLOURS = 10;
const LISTED_USERS = 30;

/** @param {{name?: string | null, demangled?: string}} item */
function nameOf(item) {
  return item.demangled ?? item.name ?? undefined;
}

/** @param {BinaryFunction} item */
function isUnknown(item) {
  return !nameOf(item) && !item.library;
}

/** Its name, or what a disassembler would call it. @param {{name?: string | null, demangled?: string, address: string}} item */
function labelOf(item) {
  return nameOf(item) ?? `sub_${item.address.slice(2)}`;
}

/** @param {string} colour */
function swatch(colour) {
  const square = el("i", "swatch");
  square.style.background = `var(${colour})`;
  return square;
}

/** A search for an address finds the function that holds it. @param {string} word */
function holdsAddress(word) {
  if (!/^0x[\da-f]+$/.test(word)) return;
  const wanted = BigInt(word);
  return (/** @type {BinaryFunction} */ { address, size }) => {
    const offset = wanted - BigInt(address);
    return offset >= 0 && offset < size;
  };
}

/** @param {Part<Identification, Evidence>} part */
function identifyPage({ result, detail }) {
  const { file, functions, libraries } = result;
  result.clues.forEach((clue, row) => {
    functions[row].clue = clue;
  });
  const colours = new Map(
    libraries.map(({ name }, rank) => [name, `--library-${Math.min(rank, LIBRARY_COLOURS - 1)}`]),
  );
  /** @param {BinaryFunction} item */
  const colourOf = (item) =>
    item.modified
      ? "--modified"
      : isUnknown(item)
        ? "--unknown"
        : (colours.get(item.library ?? "") ?? "--own");
  /** @type {Linker} */
  const link = (row) => el("a", { href: linkToRow(row) }, labelOf(functions[row]));
  /** What is left to read comes first. @param {BinaryFunction} item */
  const interest = (item) => (isUnknown(item) ? item.size : 0);

  /** @type {Table<BinaryFunction, Evidence>} */
  const table = new Table({
    items: functions,
    columns: [
      {
        title: "Address",
        width: `${Math.max(9, (functions.at(-1)?.address.length ?? 0) + 2)}ch`,
        cell: (it) => el("span", "faint", it.address),
        key: (_, row) => row,
      },
      {
        title: "Bytes",
        width: "9ch",
        isNumber: true,
        cell: (it) => grouped(it.size),
        key: (it) => it.size,
      },
      {
        title: "Name",
        width: "minmax(12ch, 1fr)",
        cell: nameCell,
        key: (it) => nameOf(it) ?? "\uffff",
      },
      {
        title: "Library",
        width: "14ch",
        cell: (it) => el("span", "", swatch(colourOf(it)), it.library),
        key: (it) => it.library ?? "\uffff",
      },
      {
        title: "Confidence",
        width: "14ch",
        isNumber: true,
        cell: confidenceCell,
        key: (it) => it.confidence ?? (it.name ? 2 : -1),
      },
    ],
    filters: [
      { label: "Unknown", tone: "hot", test: isUnknown },
      { label: "Matched", test: (it) => it.origin !== "symbol" && !isUnknown(it) },
      { label: "Symbols", test: (it) => it.origin === "symbol" },
    ],
    searched: "Name, library, address or string",
    words: (it) => [
      it.name,
      it.demangled,
      it.address,
      labelOf(it),
      it.library,
      it.member,
      it.clue,
      it.other_names?.join(),
    ],
    alsoFinds: holdsAddress,
    first: functions.reduce(
      (best, it, row) => (interest(it) > interest(functions[best]) ? row : best),
      0,
    ),
    empty: "No function was found in this file.",
    load: (_, row) => detail(row),
    show: (item, evidence) => [
      functionHeading(item, evidence, link),
      disassembly(evidence.instructions, item.address, link),
    ],
  });

  /** @param {BinaryFunction} item */
  const describe = (item) =>
    [labelOf(item), item.library, counted(item.size, "byte")].filter(Boolean).join(" · ");
  const builtWith = result.toolchains.map(({ name, version }) => `${name} ${version ?? ""}`.trim());
  const overview = [
    facts(
      `${file.format.toUpperCase()} ${file.arch}`,
      counted(functions.length, "function"),
      `${counted(file.code_bytes, "byte")} of code`,
      builtWith.length > 0 && `built with ${builtWith.join(", ")}`,
      el("code", "hash", `sha256 ${file.sha256}`),
    ),
    notices("warning", result.warnings ?? [], "warn"),
    functions.length > 0 && new AddressMap(table, colourOf, describe).element,
    legend(result, colours, table),
  ];
  return { overview, table };
}

/** @param {BinaryFunction} item */
function nameCell(item) {
  const name = nameOf(item) ?? item.other_names?.join(" | ");
  const text = el("span", name ? "" : "hot", name ?? labelOf(item));
  const clue = item.clue && el("span", "faint", ` ${item.clue}`);
  return el("span", "", item.modified && badge("modified", "bad"), text, clue);
}

/** @param {BinaryFunction} item */
function confidenceCell({ confidence, origin, match }) {
  if (confidence !== undefined) return meter(confidence);
  return el("span", "faint", origin === "symbol" ? origin : match);
}

/** @param {Library} library */
function versionOf({ version, versions, version_range: { after, before } }) {
  const ends = [after && `after ${after}`, before && `before ${before}`].filter(Boolean).join(", ");
  return version ?? (ends || (versions.length > 0 ? `nearest ${versions.join(", ")}` : ""));
}

/** @param {Identification} result @param {Map<string, string>} colours @param {Table<BinaryFunction, Evidence>} table */
function legend({ file, functions, libraries }, colours, table) {
  /** @param {string} name @param {string} colour @param {string} version @param {(item: BinaryFunction) => boolean} test */
  const entry = (name, colour, version, test) => {
    const members = functions.filter(test);
    const share = (100 * members.reduce((sum, it) => sum + it.size, 0)) / file.code_bytes;
    const percent = el("b", "", share < 0.05 ? "<0.1%" : `${share.toFixed(1)}%`);
    const content = [swatch(colour), name, version && el("span", "faint", version), percent];
    return members.length > 0
      ? [{ content, test, title: counted(members.length, "function") }]
      : [];
  };
  const entries = [
    ...entry("unknown", "--unknown", "", isUnknown),
    ...entry("modified", "--modified", "", (it) => it.modified === true),
    ...entry("own symbols", "--own", "", (it) => !it.library && !isUnknown(it)),
    ...libraries.flatMap((library) =>
      entry(
        library.name,
        colours.get(library.name) ?? "",
        versionOf(library),
        (it) => it.library === library.name,
      ),
    ),
  ];
  return table.chips(entries);
}

/** @param {BinaryFunction} item @param {Evidence} evidence @param {Linker} link */
function functionHeading(item, { candidates, other_names, used_by }, link) {
  const where = [item.member, item.section].filter(Boolean).join(" ");
  const isOpen = candidates.length > 0 && !isUnknown(item);
  const witnesses = isOpen ? candidates[0].context.filter((it) => it.relation === "used by") : [];
  const others = used_by.filter((row) => witnesses.every((it) => it.function !== row));
  const users = others.slice(0, LISTED_USERS).map(link);
  const more = others.length - users.length;
  const unnamed =
    candidates.length > 0 ? "No candidate is likely enough." : "Nothing in the index is like it.";
  return el(
    "div",
    "about",
    el("h2", isUnknown(item) ? "hot" : "", labelOf(item)),
    facts(
      el("code", "", item.address),
      where && `in ${where}`,
      counted(item.size, "byte"),
      item.library,
      item.origin === "symbol" && "named by the file's own symbol",
      item.match === "signature" && "fits a FLIRT signature",
      isUnknown(item) && other_names.length === 0 && unnamed,
      item.demangled && item.name && copyButton("Copy symbol", () => item.name ?? ""),
    ),
    item.modified &&
      notice(
        "It differs from the reference, in a library that is otherwise identical: patched or tampered with?",
        "bad",
      ),
    item.in_place_of && notice(`It stands where its library has ${item.in_place_of}.`, "bad"),
    other_names.length > 0 &&
      labelled(
        item.name ? "also called" : "one of",
        other_names.map((name) => el("span", "", name)),
      ),
    users.length > 0 &&
      labelled(witnesses.length > 0 ? "also used by" : "used by", [
        ...users,
        more > 0 && `and ${grouped(more)} more`,
      ]),
    candidates.length > 0 && el("h3", "", "Candidates"),
    ...candidates.map((candidate, rank) => candidateCard(candidate, rank === 0 && isOpen, link)),
  );
}

/** @param {Child} label @param {Child[]} children */
function labelled(label, children) {
  return el("div", "labelled", el("span", "label", label), el("div", "names", ...children));
}

/** @param {Candidate} candidate @param {boolean} open @param {Linker} link */
function candidateCard(candidate, open, link) {
  const { library, match, similarity, reference_size, library_functions, taken_by } = candidate;
  const agreeing = candidate.context.filter((it) => it.agrees).length;
  const summary = el(
    "summary",
    "",
    meter(candidate.confidence),
    el("span", "name", nameOf(candidate)),
    el("span", "faint", library),
    badge(match, match === "identical" ? "good" : "plain"),
  );
  const ordered = candidate.context.toSorted((a, b) => b.relation.localeCompare(a.relation));
  const relations = Map.groupBy(ordered, (it) => it.relation);
  const witnesses = [...relations].map(([relation, all]) =>
    labelled(
      relation,
      all.map((it) =>
        el(
          "span",
          it.agrees ? "agrees" : "disagrees",
          it.function === undefined ? it.name : link(it.function),
        ),
      ),
    ),
  );
  return el(
    "details",
    { className: "candidate", open },
    summary,
    facts(
      `cosine ${similarity.toFixed(2)}`,
      `the reference has ${counted(reference_size, "byte")}`,
      `${counted(library_functions, "other function")} of ${library} here`,
      witnesses.length > 0 &&
        `${agreeing} of ${candidate.context.length} neighbours are as in the reference`,
    ),
    taken_by && notice(`The function at ${taken_by} is likelier to have this name.`, "warn"),
    ...witnesses,
  );
}
