// The page of `clones`.

/**
 * @typedef {{path: string, id?: string, line?: number, name?: string, tokens: number, similarity: number}} Member
 * @typedef {{threshold?: number, clusters?: number, compared: number, too_short: number, min_tokens: number, groups: {members: Member[]}[]}} Clones
 * @typedef {Member & {group: number, place: number, size: number}} MemberRow
 */

/** @param {Member} member */
function locationOf({ path, id, line }) {
  return `${path}${id === undefined ? "" : `#${id}`}${line === undefined ? "" : `:${line}`}`;
}

/** @param {Part<Clones, Excerpt | null>} part */
function clonesPage({ result, detail }) {
  /** @type {MemberRow[]} */
  const items = result.groups.flatMap(({ members }, group) =>
    members.map((member, place) => ({ ...member, group: group + 1, place, size: members.length })),
  );
  /** The group's first member and this one, or for the first, the second. @param {number} row */
  const compared = (row) => {
    const { place, size } = items[row];
    return size === 1 ? [row] : [row - place, place === 0 ? row + 1 : row];
  };

  /** @type {Table<MemberRow, (Excerpt | null)[]>} */
  const table = new Table({
    items,
    columns: [
      {
        title: "Group",
        width: "8ch",
        cell: (it) => el("span", it.place === 0 ? "" : "faint", it.group),
        key: (_, row) => row,
      },
      {
        title: "Member",
        width: "minmax(12ch, 1fr)",
        cell: (it) =>
          el("span", "", it.name, el("span", it.name ? "faint" : "", ` ${locationOf(it)}`)),
        key: locationOf,
      },
      {
        title: "Tokens",
        width: "9ch",
        isNumber: true,
        cell: (it) => grouped(it.tokens),
        key: (it) => it.tokens,
      },
      {
        title: "Cosine",
        width: "13ch",
        isNumber: true,
        cell: (it) => meter(it.similarity, true),
        key: (it) => it.similarity,
      },
    ],
    filters: [{ label: "Groups", test: (it) => it.place === 0 }],
    searched: "Function or file",
    words: (it) => [it.name, locationOf(it)],
    rowClass: (it) => (it.place === 0 ? "opens" : ""),
    empty: "No two are alike.",
    load: (_, row) => Promise.all(compared(row).map(detail)),
    show: ({ group, size }, excerpts, row) => [
      el(
        "div",
        "about",
        el("h2", "", `Group ${group}`),
        facts(
          counted(size, "member"),
          "the most typical is on the left",
          size > 1 && "marked words are in only one of the two",
        ),
      ),
      membersSideBySide(
        compared(row).map((at) => items[at]),
        excerpts,
      ),
    ],
  });
  table.element.classList.add("narrow");

  const overview = facts(
    el("b", "", counted(result.groups.length, "group")),
    `${grouped(items.length)} of ${grouped(result.compared)} are in one`,
    result.clusters ? "by k-means" : `cosine of at least ${result.threshold?.toFixed(2)}`,
    result.too_short > 0 &&
      `${grouped(result.too_short)} under ${result.min_tokens} tokens were left out`,
  );
  return { overview: [overview], table };
}

/** @param {Member[]} members @param {(Excerpt | null)[]} excerpts */
function membersSideBySide(members, excerpts) {
  const lexed = excerpts.map((excerpt) => (excerpt ? lexExcerpt(excerpt) : []));
  const words = lexed.map((lines) => new Set(lines.flat().map(([, text]) => text)));
  const panes = members.map((member, side) => {
    const [excerpt, lines, theirs] = [excerpts[side], lexed[side], words[1 - side]];
    if (!excerpt)
      return pane(locationOf(member), null, el("p", "empty", "Its file could not be read again."));
    /** @param {Token} token */
    const isOwn = ([kind, text]) =>
      theirs?.size > 0 && kind !== "" && kind !== "comment" && !theirs.has(text);
    const rows = codeRows("Source", lines.length, (line) =>
      sourceLine(excerpt.first_line + line, "", ...coloured(lines[line], isOwn)),
    );
    return pane(
      el("code", "", locationOf(member)),
      copyButton("Copy", () => excerpt.text),
      rows.element,
    );
  });
  return el("div", "panes", ...panes);
}
