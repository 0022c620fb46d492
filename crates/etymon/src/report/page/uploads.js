// The server's first page, and files that are dropped on any of its pages.

/** @typedef {{name: string, file: File}} Upload */

/** @type {[Job, string, string][]} */
const JOBS = [
  ["identify", "Which known functions and libraries are in this binary?", "ELF, PE or Mach-O"],
  ["diff", "Which functions changed between two builds?", ""],
  [
    "decompile",
    "What source did this Python bytecode come from?",
    ".pyc, wheel, zip or PyInstaller",
  ],
  ["scan", "Which functions are most worth a security review?", "C or C++, or binaries"],
  ["clones", "Which functions do the same thing?", "C, C++, Java or Python"],
];

/** @param {FileSystemEntry} entry @returns {Promise<Upload[]>} */
async function filesUnder(entry) {
  if (entry.isFile) {
    const own = /** @type {FileSystemFileEntry} */ (entry);
    return [{ name: entry.fullPath.slice(1), file: await new Promise(own.file.bind(own)) }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  /** @type {Upload[][]} */
  const found = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise(reader.readEntries.bind(reader));
    if (batch.length === 0) return found.flat();
    found.push(...(await Promise.all(batch.filter((it) => it.name !== ".git").map(filesUnder))));
  }
}

/** @param {File} file @returns {Upload} */
function chosenFile(file) {
  return { name: file.webkitRelativePath || file.name, file };
}

/** @param {HTMLElement} zone @param {(uploads: Upload[]) => unknown} take */
function acceptDrops(zone, take) {
  zone.ondragover = (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    zone.classList.add("hovered");
  };
  zone.ondragleave = () => zone.classList.remove("hovered");
  zone.ondrop = async (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    zone.classList.remove("hovered");
    const found = [...event.dataTransfer.items].map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? filesUnder(entry) : file ? [chosenFile(file)] : [];
    });
    await take((await Promise.all(found)).flat());
  };
}

/** Has the server make a report, and goes there. @param {Server} server @param {Upload[]} uploads @param {Job} [job] */
async function send(server, uploads, job) {
  const list = JSON.stringify(uploads.map(({ name, file }) => ({ name, size: file.size })));
  const body = new Blob([`${list}\n`, ...uploads.map(({ file }) => file)]);
  if (body.size > server.upload_limit) {
    const [size, limit] = [body.size, server.upload_limit].map((it) =>
      grouped(Math.ceil(it / 2 ** 20)),
    );
    throw new Refusal(`That is ${size} MiB, and the limit is ${limit}. --max-upload raises it.`);
  }
  const [bar, stage] = [el("progress"), el("p", "faint", "analysing")];
  const what = uploads.length === 1 ? uploads[0].name : counted(uploads.length, "file");
  const dialog = document.body.appendChild(el("dialog", "working", el("h2", "", what), bar, stage));
  dialog.showModal();
  const watch = setInterval(async () => {
    const { name, done, total } = await ask("progress");
    const isMeasured = done < total;
    if (isMeasured) bar.value = done / total;
    else bar.removeAttribute("value");
    fill(stage, isMeasured ? name : "analysing");
  }, 300);
  try {
    const { id } = await ask(job ? `reports?job=${job}` : "reports", { method: "POST", body });
    location.assign(`report?id=${id}`);
  } finally {
    clearInterval(watch);
    dialog.remove();
  }
}

/** @param {string} label @param {Partial<HTMLInputElement>} kind @param {(uploads: Upload[]) => unknown} take */
function chooser(label, kind, take) {
  const input = el("input", { type: "file", hidden: true, ...kind });
  input.onchange = () => {
    const uploads = [...(input.files ?? [])].map(chosenFile);
    input.value = "";
    return take(uploads.filter(({ name }) => !name.includes("/.git/")));
  };
  return el(
    "span",
    "",
    button(label, () => input.click()),
    input,
  );
}

/** @param {Server} server */
function diffSlots(server) {
  /** @type {Upload[]} */
  const builds = [];
  const slots = ["old", "new"].map((side, place) => {
    const name = el("span", "faint", `the ${side} build`);
    /** @param {Upload[]} uploads */
    const take = (uploads) => {
      if (uploads.length !== 1)
        throw new Refusal("Give one file for the old build, and one for the new.");
      builds[place] = { ...uploads[0], name: `${side}/${uploads[0].name}` };
      fill(name, uploads[0].name);
      return builds[0] && builds[1] && send(server, builds, "diff");
    };
    const slot = el("div", `slot ${side}`, name, chooser(`Choose ${side}`, {}, take));
    acceptDrops(slot, take);
    return slot;
  });
  return el("div", "slots", ...slots);
}

/** @param {Server} server */
async function firstPage(server) {
  const cards = JOBS.map(([job, question, kinds]) => {
    const card = el(
      "section",
      { className: "card", id: job },
      el("h2", "", job),
      el("p", "", question),
    );
    if (job === "diff") {
      card.append(diffSlots(server));
      acceptDrops(card, () => complain("Drop each build on its own half."));
      return card;
    }
    /** @param {Upload[]} uploads */
    const take = (uploads) => send(server, uploads, job);
    const choosers = [
      chooser("Choose files", { multiple: true }, take),
      chooser("Choose a folder", { webkitdirectory: true }, take),
    ];
    card.append(el("div", "slot", el("span", "faint", kinds), el("div", "buttons", ...choosers)));
    acceptDrops(card, take);
    return card;
  });
  /** @type {{id: number, job: Job, title: string}[]} */
  const reports = await ask("reports");
  const links = reports.map(({ id, job, title }) =>
    el("a", { href: `report?id=${id}` }, badge(job), title),
  );
  return el(
    "main",
    "first",
    el("h1", "", "Drop files or a folder anywhere"),
    el(
      "p",
      "faint",
      "etymon picks the job by their names, unless you drop them on one. They stay on this machine, are never run, and are removed once the report is made.",
    ),
    el("div", "cards", ...cards),
    links.length > 0 &&
      el("nav", { className: "recent", ariaLabel: "Reports" }, el("h3", "", "Reports"), ...links),
  );
}
