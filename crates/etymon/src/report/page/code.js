// Coloured source and assembly.

/** @typedef {[kind: string, text: string]} Token */

const LINE_HEIGHT = 19;
/** All but the first 2,000 characters of a line are left out. */
const LONG_LINE = /^(.{2000}).+/gm;

/** @param {Record<string, RegExp>} kinds */
function grammar(kinds) {
  const groups = Object.entries(kinds).map(([kind, { source }]) => `(?<${kind}>${source})`);
  return new RegExp(groups.join("|"), "gm");
}

/** @param {string} words */
function anyOf(words) {
  return new RegExp(`\\b(?:${words.split(/\s+/).join("|")})\\b`);
}

/** @param {string} quote */
function tripleQuoted(quote) {
  return String.raw`${quote}{3}(?:[^${quote}\\]+|\\[^]?|${quote}(?!${quote}{2}))*(?:${quote}{3})?`;
}

// Whatever opens a comment or a string matches, closed or not, so that no text is read twice.
const QUOTED = /"(?:[^"\\\n]+|\\.)*"?|'(?:[^'\\\n]+|\\.)*'?/;
const NUMBER = /\b\d[\w.]*/;
const GRAMMARS = {
  c: grammar({
    comment: /\/\/.*|\/\*[\s\S]*?(?:\*\/|(?![\s\S]))/,
    string: QUOTED,
    keyword: anyOf(`auto bool boolean break case catch char class const continue default delete do
      double else enum extends extern false final float for goto if import include inline int long
      namespace new null nullptr NULL private protected public return short signed sizeof static
      struct switch template this throw throws true try typedef union unsigned using void while`),
    number: NUMBER,
    word: /\w+/,
  }),
  python: grammar({
    comment: /#.*/,
    string: new RegExp([tripleQuoted('"'), tripleQuoted("'"), QUOTED.source].join("|")),
    keyword: anyOf(`and as assert async await break class continue def del elif else except False
      finally for from global if import in is lambda None nonlocal not or pass raise return True try
      while with yield`),
    number: NUMBER,
    word: /\w+/,
  }),
  bytecode: grammar({
    comment: /^ *\d+|^ +exceptions.*/,
    string: /\(.*/,
    keyword: /[A-Z][A-Z_0-9]+/,
    number: NUMBER,
  }),
  assembly: grammar({ string: QUOTED, keyword: /^[a-z.][\w.]*/, number: /\b(?:0x[\da-f]+|\d+)\b/ }),
};

/** The tokens of each line. @param {string} whole @param {keyof typeof GRAMMARS} language */
function lex(whole, language) {
  const text = whole.replace(LONG_LINE, "$1 …");
  /** @type {Token[][]} */
  const lines = [[]];
  /** @param {string} kind @param {string} piece */
  const add = (kind, piece) =>
    piece.split("\n").forEach((part, place) => {
      if (place > 0) lines.push([]);
      if (part) lines[lines.length - 1].push([kind, part]);
    });
  let done = 0;
  for (const { 0: token, index, groups = {} } of text.matchAll(GRAMMARS[language])) {
    add("", text.slice(done, index));
    add(Object.keys(groups).find((kind) => groups[kind] !== undefined) ?? "", token);
    done = index + token.length;
  }
  add("", text.slice(done));
  return lines;
}

/** @param {Token[]} tokens @param {(token: Token) => boolean} [standsOut] @returns {Child[]} */
function coloured(tokens, standsOut) {
  return tokens.map(([kind, text]) => {
    if (standsOut?.([kind, text])) return el("mark", "", text);
    return kind && kind !== "word" ? el("span", kind, text) : text;
  });
}

/** @param {string} label @param {number} count @param {(line: number) => HTMLElement} make */
function codeRows(label, count, make) {
  const rows = new Rows("code", LINE_HEIGHT, make);
  Object.assign(rows.element, { role: "region", ariaLabel: label });
  rows.reset(count);
  return rows;
}

/** @param {number} number @param {string} className @param {...Child} children */
function sourceLine(number, className, ...children) {
  return el("div", `line ${className}`, el("span", "gutter", number), ...children);
}

/** @param {Child} title @param {Child} tool @param {Child} body */
function pane(title, tool, body) {
  return el("div", "pane", el("header", "", el("h3", "", title), tool), body);
}

/** @typedef {{first_line: number, is_python: boolean, text: string}} Excerpt */

/** @param {Excerpt} excerpt */
function lexExcerpt({ text, is_python }) {
  return lex(text, is_python ? "python" : "c");
}
