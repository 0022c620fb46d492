// Reads what is packed into the page, and talks to the server if there is one.

/**
 * @typedef {"identify" | "diff" | "decompile" | "scan" | "clones"} Job
 * @typedef {{job: Job, title: string, rows_per_chunk: number}} PartHeading
 * @typedef {{report: number | null, upload_limit: number}} Server
 * @typedef {{parts: PartHeading[], errors: string[], server: Server | null}} Contents
 */

/**
 * One job's result document, and the details of its rows.
 * @template Result, Detail
 * @typedef {{result: Result, detail: (row: number) => Promise<Detail>, server: Server | null}} Part
 */

/** A failure that is no bug of the page. */
class Refusal extends Error {}

const KEPT_CHUNKS = 16;

const wholePageRead = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));

/** @param {string} id @returns {Promise<any>} */
async function unpack(id) {
  // The parser may be in the middle of the last element that it has made.
  if (!document.getElementById(id)?.nextSibling) await wholePageRead;
  const element = document.getElementById(id);
  if (!element?.nextSibling) throw new Refusal("This report has been cut short.");
  const text = atob(element.textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

/** @param {Contents} contents @param {number} number @returns {Promise<Part<any, any>>} */
async function openPart({ parts, server }, number) {
  const size = parts[number].rows_per_chunk;
  /** The one used last is last. @type {Map<number, Promise<any[]>>} */
  const chunks = new Map();
  /** @param {number} row */
  async function detail(row) {
    const place = Math.floor(row / size);
    const chunk = chunks.get(place) ?? unpack(`part-${number}-${place}`);
    chunks.delete(place);
    chunks.set(place, chunk);
    if (chunks.size > KEPT_CHUNKS) chunks.delete([...chunks.keys()][0]);
    return (await chunk)[row % size];
  }
  return { result: await unpack(`part-${number}`), detail, server };
}

/** @param {string} path @param {RequestInit} [request] @returns {Promise<any>} */
async function ask(path, request) {
  const response = await fetch(path, request).catch(() => {
    throw new Refusal("The server does not answer. Is `etymon serve` still running?");
  });
  if (!response.ok) throw new Refusal(await response.text());
  return response.json();
}

/**
 * What the browser keeps for the page. If it is set to keep nothing, that lasts until a reload.
 * @param {"localStorage" | "sessionStorage"} kind
 * @returns {Record<string, string | undefined>}
 */
function memory(kind) {
  try {
    return window[kind];
  } catch {
    return {};
  }
}

/** Where the reader is, from the end of the address. @param {"part" | "row"} name */
function whereabouts(name) {
  const number = Number(new URLSearchParams(location.hash.slice(1)).get(name) ?? Number.NaN);
  return Number.isInteger(number) && number >= 0 ? number : undefined;
}

/** @param {number} row */
function linkToRow(row) {
  const part = whereabouts("part");
  return part ? `#part=${part}&row=${row}` : `#row=${row}`;
}
