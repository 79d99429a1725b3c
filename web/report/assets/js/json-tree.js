// JSON as a tree that folds. A branch is drawn when it is opened.

import { make, smallButton } from "./dom.js";
import { Literal, pointerStep } from "./exact-json.js";

/** Branches start open until about this many lines show. */
const OPEN_LINES = 24;
/** A longer branch shows this many more on each click. */
const BRANCH_LINES = 100;
const PREVIEW_CHARACTERS = 80;

/**
 * @typedef {import("./exact-json.js").Exact} Exact
 * @typedef {object} Look
 * @property {string[]} changed JSON Pointers to mark, and to open the way to.
 * @property {Map<string, boolean>} folds What the reader has opened or closed, by JSON Pointer.
 */

/**
 * @param {Exact} value
 * @returns {[string, Exact][]}
 */
function branchesOf(value) {
  if (Array.isArray(value)) return value.map((item, index) => [String(index), item]);
  return value instanceof Map ? [...value] : [];
}

/**
 * Its start, on one line.
 * @param {Exact} value
 * @param {number} room
 * @returns {string}
 */
function previewOf(value, room) {
  if (value instanceof Literal) return value.text;
  if (typeof value === "string") return JSON.stringify(value.slice(0, room));
  let text = "";
  for (const [key, item] of value.entries()) {
    if (text.length >= room) break;
    text += `${text && ", "}${value instanceof Map ? `${key}: ` : ""}${previewOf(item, room - text.length - 1)}`;
  }
  return value instanceof Map ? `{${text}}` : `[${text}]`;
}

/** @param {Exact} value */
function leafOf(value) {
  if (typeof value === "string") return make("span", { class: "string" }, `"${value}"`);
  return make("span", { class: "literal" }, previewOf(value, 1));
}

/**
 * @param {Exact} value
 * @param {Look} look
 */
export function jsonTree(value, { changed, folds } = { changed: [], folds: new Map() }) {
  const marked = new Set(changed);
  const ways = new Set(
    changed.flatMap((path) => path.split("/").map((_, end, steps) => steps.slice(0, end + 1).join("/"))),
  );
  let room = OPEN_LINES;

  /** @type {(parent: HTMLElement, branches: [string, Exact][], path: string, from: number) => void} */
  const fill = (parent, branches, path, from) => {
    const end = from + BRANCH_LINES;
    room -= Math.min(branches.length, BRANCH_LINES);
    const drawn = (/** @type {[string, Exact]} */ [key, item]) => line(key, item, path + pointerStep(key));
    parent.append(...branches.slice(from, end).map(drawn));
    if (branches.length <= end) return;
    const beyond = branches.slice(end).filter(([key]) => ways.has(path + pointerStep(key)));
    const rest = make("div", {}, ...beyond.slice(0, BRANCH_LINES).map(drawn));
    const more = smallButton(`Show more of the other ${branches.length - end}`, () => {
      rest.remove();
      fill(parent, branches, path, end);
    });
    rest.prepend(more);
    parent.append(rest);
  };

  /** @type {(key: string, item: Exact, path: string) => HTMLElement} */
  const line = (key, item, path) => {
    const [name, branches] = [make("span", { class: "key" }, `${key}: `), branchesOf(item)];
    const mark = { class: marked.has(path) ? "changed" : undefined };
    if (branches.length === 0) return make("div", mark, name, leafOf(item));
    const size = make("span", { class: "size" }, Array.isArray(item) ? `[${branches.length}] ` : "");
    const summary = make(
      "summary",
      {},
      name,
      size,
      make("span", { class: "preview" }, previewOf(item, PREVIEW_CHARACTERS)),
    );
    const [body, fold] = [make("div", {}), make("details", mark, summary)];
    const open = () => {
      if (body.childElementCount === 0) fill(body, branches, path, 0);
    };
    fold.append(body);
    fold.open = ways.has(path) || (folds.get(path) ?? branches.length <= room);
    if (fold.open) open();
    summary.addEventListener("click", () => {
      folds.set(path, !fold.open);
      open();
    });
    return fold;
  };

  const [tree, branches] = [make("div", { class: "json-tree" }), branchesOf(value)];
  if (branches.length === 0) tree.append(leafOf(value));
  else fill(tree, branches, "", 0);
  return tree;
}
