// Builds the page. Text only ever becomes a text node, never markup.

/** @typedef {Node | string | number | false | null | undefined} Child */

/** Characters that would hide or reorder the text around them. Tabs and line ends are fine. */
const ACTING = /[^\P{Cc}\t\n]|[\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu;

/** @param {string} text */
function printable(text) {
  return text.replace(ACTING, (character) => `\\u{${character.charCodeAt(0).toString(16)}}`);
}

/** @param {Child[]} children */
function nodes(children) {
  return children.flatMap((child) => {
    if (child === false || child === null || child === undefined) return [];
    return child instanceof Node ? child : printable(String(child));
  });
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties or just its classes
 * @param {...Child} children
 */
function el(tag, properties = "", ...children) {
  const element = document.createElement(tag);
  if (typeof properties !== "string") Object.assign(element, properties);
  else if (properties) element.className = properties;
  element.append(...nodes(children));
  return element;
}

/** @param {Element} parent @param {...Child} children */
function fill(parent, ...children) {
  parent.replaceChildren(...nodes(children));
}

/** @param {string} label @param {() => unknown} onclick @param {string} [className] */
function button(label, onclick, className = "") {
  return el("button", { type: "button", className, onclick }, label);
}

/** @param {string} label @param {() => string} text */
function copyButton(label, text) {
  const copy = button(label, async () => {
    await navigator.clipboard.writeText(text());
    copy.textContent = "Copied";
    setTimeout(() => fill(copy, label), 1200);
  });
  return copy;
}

/** @typedef {"good" | "bad" | "warn" | "hot" | "plain"} Tone */

/** @param {string} text @param {Tone} [tone] */
function badge(text, tone = "plain") {
  return el("span", `badge ${tone}`, text);
}

/** A number from 0 to 1, never rounded up to certainty unless `isExact`. @param {number} share */
function meter(share, isExact = false) {
  const bar = el("span", "meter");
  bar.style.setProperty("--share", `${100 * share}%`);
  return el("span", "metered", bar, (isExact ? share : Math.min(share, 0.999)).toFixed(3));
}

const NUMBERS = new Intl.NumberFormat("en");

/** @param {number} number */
function grouped(number) {
  return NUMBERS.format(number);
}

/** @param {number} number @param {string} one */
function counted(number, one, many = `${one}s`) {
  return `${grouped(number)} ${number === 1 ? one : many}`;
}

/** A line of short statements. @param {...Child} parts */
function facts(...parts) {
  return el("div", "facts", ...parts.filter(Boolean).map((part) => el("span", "", part)));
}

/** @param {string} text @param {Tone} [tone] */
function notice(text, tone = "plain") {
  return el("p", `notice ${tone}`, text);
}

/** Messages, folded away if there are many. @param {string} kind @param {string[]} texts @param {Tone} tone */
function notices(kind, texts, tone) {
  if (texts.length === 0) return null;
  const lines = texts.slice(0, 1000).map((text) => notice(text, tone));
  if (texts.length <= 2) return el("div", "notices", ...lines);
  return el("details", "notices", el("summary", tone, counted(texts.length, kind)), ...lines);
}

/** Tells of a failure until it is clicked away. @param {unknown} error */
function complain(error) {
  const text = error instanceof Error ? error.message : String(error);
  document.querySelector(".toast")?.remove();
  const close = button("Close", () => toast.remove());
  const toast = el("div", { className: "toast", role: "alert" }, text, close);
  document.body.append(toast);
}

/** What single keys do on this page. @type {Map<string, {help: string, act: () => unknown}>} */
const shortcuts = new Map();

/** @param {string} key @param {string} help @param {() => unknown} act */
function shortcut(key, help, act) {
  shortcuts.set(key, { help, act });
}
