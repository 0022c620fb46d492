// Where the answers to findings go: to the server, or into commands for the reader to run.

/**
 * @typedef {{label: boolean | null, note?: string | null}} Answer
 *
 * @typedef {object} AnswerBook
 * @property {Map<string, Answer>} answers by the key of a finding
 * @property {(finding: Finding, answer: Answer) => Promise<void>} record
 * @property {HTMLElement} element tells where they go
 */

/** @param {Scan} scan @param {Server} server @returns {Promise<AnswerBook>} */
async function liveAnswers(scan, { report }) {
  /** @type {Map<string, Answer>} */
  const answers = new Map(Object.entries(await ask("feedback")));
  return {
    answers,
    element: el(
      "footer",
      "tray",
      el("span", "faint", `Answers are recorded in ${scan.feedback_file}.`),
    ),
    async record({ key = "" }, answer) {
      const body = JSON.stringify({ report, key, ...answer });
      await ask("feedback", {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body,
      });
      answers.set(key, { ...answer, note: answer.note ?? answers.get(key)?.note });
    },
  };
}

/** One word for sh, whatever it holds. @param {string} text */
function shellWord(text) {
  if (/^[\w./:=@+-]+$/.test(text)) return text;
  // Some shells take a backslash in quotes for an escape, so it goes outside them too.
  const quoted = `'${text.replace(/['\\]/g, "'\\$&'")}'`;
  // A terminal would obey a control character that is pasted into it.
  return quoted.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (character) => {
    const bytes = [...new TextEncoder().encode(character)];
    return `'$'${bytes.map((byte) => `\\x${byte.toString(16).padStart(2, "0")}`).join("")}''`;
  });
}

/** @param {Finding} finding @param {Answer} answer @param {string | null} file */
function feedbackCommand(finding, { label, note }, file) {
  const place = placeOf(finding);
  const options = [note && label !== null && `--note=${note}`, file && `--feedback=${file}`];
  const words = [
    place.startsWith("-") ? `./${place}` : place,
    String(label ?? "forget"),
    ...options,
  ];
  return `etymon feedback ${words.flatMap((word) => (word ? shellWord(word) : [])).join(" ")}`;
}

/** A saved page cannot write a file. @param {Scan} scan @returns {AnswerBook} */
function offlineAnswers(scan) {
  const byKey = new Map(scan.findings.toReversed().map((it) => [it.key ?? "", it]));
  const [tab, page] = [memory("sessionStorage"), `etymon ${location.pathname}`];
  /** Those given here, which outlast a reload. @type {Map<string, Answer>} */
  const given = new Map(JSON.parse(tab[page] ?? "[]"));
  for (const [key, { label }] of given) {
    if (label === (byKey.get(key)?.answer ?? null)) given.delete(key);
  }
  /** @type {Map<string, Answer>} */
  const answers = new Map(
    [...byKey].map(([key, it]) => [key, given.get(key) ?? { label: it.answer ?? null }]),
  );
  const element = el("footer", "tray");
  const draw = () => {
    const commands = [...given].flatMap(([key, answer]) => {
      const finding = byKey.get(key);
      return finding ? feedbackCommand(finding, answer, scan.feedback_file) : [];
    });
    const script = `${commands.join("\n")}\n`;
    const hint =
      "Your answers gather here as commands. With `etymon serve` they are recorded at once.";
    if (commands.length === 0) return fill(element, el("span", "faint", hint));
    const title = `Not recorded yet: run ${counted(commands.length, "command")} where the scan ran`;
    fill(
      element,
      el("div", "", el("h3", "", title), el("pre", "", script)),
      copyButton("Copy commands", () => script),
    );
  };
  draw();
  return {
    answers,
    element,
    async record({ key = "", answer: earlier = null }, answer) {
      answers.set(key, answer);
      if (answer.label === earlier && (earlier === null || !answer.note)) given.delete(key);
      else given.set(key, answer);
      tab[page] = JSON.stringify([...given]);
      draw();
    },
  };
}
