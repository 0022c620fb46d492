// The page of `scan`.

/**
 * @typedef {object} Finding
 * @property {string} id
 * @property {number} rank
 * @property {number} [score]
 * @property {boolean} flagged
 * @property {string} path
 * @property {boolean} [record]
 * @property {number} [line]
 * @property {string} [name]
 * @property {string} [cwe]
 * @property {string} [class]
 * @property {string} [rule]
 * @property {string} [key]
 * @property {boolean} [answer]
 * @property {{line: number, reason?: string}[]} [lines]
 * @property {{verdict: "unfixed" | "cannot-tell" | "fixed", flaw: string}[]} [known]
 *
 * @typedef {{class: string, base_rate: number, threshold: number, chance_at_threshold: number}} Scale
 * @typedef {{subject: string, scale?: Scale, scanned: number, flagged: number, dismissed: number, findings: Finding[], feedback_file: string | null}} Scan
 * @typedef {{code: Excerpt | null, known: {summary: string, remedies: [number | null, string][]}[]}} FindingDetail
 */

/** @type {Record<string, Tone>} */
const KNOWN_TONES = { unfixed: "bad", "cannot-tell": "warn", fixed: "good" };

/** As `etymon feedback` takes it. @param {Finding} finding */
function placeOf({ record, path, id }) {
  return record ? `${path}#${id}` : id;
}

/** @param {Finding} finding */
function kindOf({ known, cwe, rule, class: label }) {
  return known?.[0].verdict === "unfixed" ? known[0].flaw : (cwe ?? label ?? rule ?? "");
}

/** @param {Part<Scan, FindingDetail>} part */
async function scanPage({ result, detail, server }) {
  const book = server ? await liveAnswers(result, server) : offlineAnswers(result);
  /** @param {Finding} finding */
  const labelFor = (finding) => book.answers.get(finding.key ?? "")?.label ?? null;
  /** @param {Finding} finding */
  const state = (finding) => {
    const label = labelFor(finding);
    if (label !== null) return label ? badge("confirmed", "bad") : badge("dismissed");
    return finding.flagged && finding.answer === undefined && badge("flagged", "hot");
  };
  const note = el("input", { type: "text", placeholder: "Why, for your team", ariaLabel: "Note" });
  /** The one whose details are in sight. @type {Finding | undefined} */
  let open;
  /** @param {boolean | null} label */
  const answer = async (label) => {
    const finding = open;
    if (!finding?.key || finding !== result.findings[table.chosen]) return;
    await book.record(finding, { label, note: note.value.trim() || null });
    table.rows.redraw();
    if (finding === open) await table.choose(table.chosen);
  };
  shortcut("t", "True: a real flaw", () => answer(true));
  shortcut("f", "False: no flaw", () => answer(false));
  shortcut("u", "Undo the answer", () => answer(null));

  /** @param {Finding} finding */
  const buttons = (finding) => {
    note.value = book.answers.get(finding.key ?? "")?.note ?? "";
    /** @param {string} text @param {boolean} label */
    const choice = (text, label) => {
      const own = button(text, () => answer(label), label ? "confirm" : "dismiss");
      own.ariaPressed = String(labelFor(finding) === label);
      return own;
    };
    const undo = labelFor(finding) !== null && button("Undo", () => answer(null));
    return el(
      "div",
      "buttons answer",
      note,
      choice("Real flaw", true),
      choice("No flaw", false),
      undo,
    );
  };

  /** @type {Table<Finding, FindingDetail>} */
  const table = new Table({
    items: result.findings,
    columns: [
      {
        title: "Rank",
        width: "7ch",
        cell: (it) => el("span", "faint", it.rank),
        key: (it) => it.rank,
      },
      {
        title: "Score",
        width: "13ch",
        isNumber: true,
        cell: (it) => it.score !== undefined && meter(it.score),
        key: (it) => it.score ?? -1,
      },
      { title: "Kind", width: "minmax(9ch, 16ch)", cell: kindOf, key: kindOf },
      {
        title: "Finding",
        width: "minmax(22ch, 1fr)",
        cell: (it) => el("span", "", it.name, el("span", "faint", ` ${placeOf(it)}`)),
        key: placeOf,
      },
      { title: "State", width: "13ch", cell: state, key: (it) => String(labelFor(it)) },
    ],
    filters: [
      { label: "Flagged", tone: "hot", test: (it) => it.flagged },
      {
        label: "Known flaws",
        tone: "bad",
        test: (it) => it.known?.some(({ verdict }) => verdict !== "fixed"),
      },
    ],
    searched: "Function, file, CWE or CVE",
    words: (it) => [
      it.name,
      placeOf(it),
      it.cwe,
      it.class,
      it.rule,
      it.known?.map(({ flaw }) => flaw).join(),
    ],
    rowClass: (it) => (labelFor(it) === false ? "dismissed" : ""),
    empty: "Nothing was found.",
    load: (_, row) => detail(row),
    show: (finding, { code, known }) => {
      open = finding;
      const about = el(
        "div",
        "about",
        el("h2", "", finding.name ?? finding.id),
        facts(
          state(finding),
          el("code", "", placeOf(finding)),
          finding.cwe,
          finding.class,
          finding.rule,
          finding.score !== undefined && `score ${finding.score.toFixed(3)}`,
        ),
        ...known.map(({ summary }, at) =>
          notice(summary, KNOWN_TONES[finding.known?.[at].verdict ?? ""]),
        ),
        ...known
          .flatMap((it) => it.remedies)
          .map(([line, text]) => (code && line ? null : notice(text))),
        finding.key && buttons(finding),
        !code && finding.line && notice("Its file could not be read again."),
      );
      return [
        about,
        code &&
          findingCode(
            finding,
            code,
            known.flatMap((it) => it.remedies),
          ),
      ];
    },
  });
  return {
    overview: scanOverview(result),
    table,
    footer: result.findings.some((it) => it.key) && book.element,
  };
}

/** @param {Scan} scan */
function scanOverview({ subject, scanned, flagged, dismissed, findings, scale }) {
  const isPart = findings.length < scanned && findings.some((it) => it.score !== undefined);
  return [
    facts(
      el("b", "", `${grouped(scanned)} ${subject} scanned`),
      `${grouped(flagged)} flagged`,
      dismissed > 0 && `${grouped(dismissed)} dismissed`,
      isPart && `the first ${grouped(findings.length)} are listed; --top N or --all lists more`,
    ),
    scale &&
      facts(
        `A score is a ranking: it assumes that half of all ${subject} are ${scale.class}. Where the ` +
          `model learned, ${(100 * scale.base_rate).toFixed(1)}% were. At that rate, the flag at ` +
          `${scale.threshold.toFixed(2)} is a chance of ${Math.round(100 * scale.chance_at_threshold)}%.`,
      ),
  ];
}

/** @param {Finding} finding @param {Excerpt} code @param {[number | null, string][]} remedies */
function findingCode(finding, code, remedies) {
  /** @type {[number | null, string][]} */
  const weighed = (finding.lines ?? []).map(({ line, reason }) => [line, reason ?? ""]);
  if (finding.rule) weighed.push([finding.line ?? null, finding.rule]);
  const remarks = Map.groupBy([...remedies, ...weighed], ([line]) => line);
  // A remark has a row of its own, under its line.
  const lines = lexExcerpt(code).flatMap((tokens, place) => {
    const number = code.first_line + place;
    const said = remarks.get(number)?.flatMap(([, text]) => text || []) ?? [];
    return [{ number, tokens, remark: "" }, ...said.map((remark) => ({ number, tokens, remark }))];
  });
  const rows = codeRows("Source", lines.length, (row) => {
    const { number, tokens, remark } = lines[row];
    if (remark) return el("div", "line weighed remark", el("span", "gutter", "↑"), remark);
    return sourceLine(number, remarks.has(number) ? "weighed" : "", ...coloured(tokens));
  });
  const marked = lines.flatMap(({ number, remark }, row) =>
    remarks.has(number) && !remark ? row : [],
  );
  let current = -1;
  const next = () => {
    current = (current + 1) % marked.length;
    rows.reveal(marked[current] ?? 0, true);
  };
  queueMicrotask(next);
  shortcut("n", "Next marked line", next);
  const tools = el(
    "span",
    "buttons",
    marked.length > 1 && button(`Next of ${marked.length} marked lines`, next),
    copyButton("Copy", () => code.text),
  );
  return pane("Source", tools, rows.element);
}
