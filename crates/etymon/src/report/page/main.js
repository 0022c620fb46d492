// The frame that all pages share.

/** @type {Record<Job, (part: Part<any, any>) => Page | Promise<Page>>} */
const PAGES = {
  identify: identifyPage,
  diff: diffPage,
  decompile: decompilePage,
  scan: scanPage,
  clones: clonesPage,
};

/** @typedef {{overview: Child[], table: Table<any, any>, footer?: Child}} Page */

const preferences = memory("localStorage");
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** The system's theme holds until the reader picks the other. */
function applyTheme() {
  const theme = preferences.etymonTheme ?? (prefersDark.matches ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  dispatchEvent(new Event("themechange"));
}

function switchTheme() {
  const wantsDark = document.documentElement.dataset.theme !== "dark";
  if (wantsDark === prefersDark.matches) delete preferences.etymonTheme;
  else preferences.etymonTheme = wantsDark ? "dark" : "light";
  applyTheme();
}

function showKeys() {
  const lines = [...shortcuts].flatMap(([key, { help }]) => [
    el("kbd", "", key),
    el("span", "", help),
  ]);
  /** @type {HTMLDialogElement} */
  const dialog = el(
    "dialog",
    { ariaLabel: "Keys" },
    el("h2", "", "Keys"),
    el("div", "keys", ...lines),
    button("Close", () => dialog.close()),
  );
  dialog.onclose = () => dialog.remove();
  document.body.appendChild(dialog).showModal();
}

/** @param {KeyboardEvent} event */
function obeyShortcut(event) {
  const isTyping =
    event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
  const found = isTyping && event.key !== "Escape" ? undefined : shortcuts.get(event.key);
  if (!found) return;
  event.preventDefault();
  found.act();
}

/** @param {Contents} contents @param {number} shown */
function banner({ parts, server }, shown) {
  const options = parts.map(({ title }, number) =>
    el("option", { selected: number === shown }, title),
  );
  const files = el("select", { ariaLabel: "File" }, ...options);
  files.onchange = () => {
    location.hash = `part=${files.selectedIndex}`;
  };
  const part = parts.at(shown);
  const saved = {
    href: `report?id=${server?.report}&offline=true`,
    download: `etymon-${part?.job}.html`,
  };
  return el(
    "header",
    "banner",
    server ? el("a", { className: "logo", href: "." }, "etymon") : el("span", "logo", "etymon"),
    part && el("span", "job", part.job),
    parts.length > 1 ? files : part && el("h1", "", part.title),
    el(
      "span",
      "buttons",
      server?.report && el("a", { className: "button", ...saved }, "Save"),
      button("Theme", switchTheme),
      button("Keys", showKeys),
    ),
  );
}

async function main() {
  addEventListener("unhandledrejection", (event) => {
    complain(event.reason);
    if (event.reason instanceof Refusal) event.preventDefault();
  });
  addEventListener("keydown", obeyShortcut);
  prefersDark.addEventListener("change", applyTheme);
  applyTheme();
  shortcut("?", "These keys", showKeys);
  shortcut("d", "Dark or light", switchTheme);

  /** @type {Contents} */
  const contents = await unpack("contents");
  const { parts, errors, server } = contents;
  const wanted = () => Math.min(whereabouts("part") ?? 0, Math.max(0, parts.length - 1));
  const shown = wanted();
  addEventListener("hashchange", (event) => {
    if (wanted() === shown) return;
    event.stopImmediatePropagation();
    location.reload();
  });
  const frame = el("div", "frame", banner(contents, shown));
  document.body.prepend(frame);
  if (server) acceptDrops(document.body, (uploads) => send(server, uploads));
  if (server && parts.length === 0) return frame.append(await firstPage(server));

  const { job, title } = parts[shown];
  document.title = `${printable(title)} · etymon ${job}`;
  const { overview, table, footer } = await PAGES[job](await openPart(contents, shown));
  const summary = el("section", "overview", ...overview, notices("error", errors, "bad"));
  frame.append(el("main", job, summary, table.element, footer));
  table.start();
}

main();
