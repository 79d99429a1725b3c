// The store as it was after each line of a timeline.

import { bringIntoFrame, findOne, make, sharedText } from "./dom.js";
import { Literal, parseExact, pointerStep, pointerSteps } from "./exact-json.js";
import { jsonTree } from "./json-tree.js";

/**
 * @typedef {import("./exact-json.js").Exact} Exact
 * @typedef {{ path: string, before?: Exact, after?: Exact }} Change
 */

/**
 * @param {Exact | undefined} list
 * @returns {Change[]}
 */
const changesIn = (list) =>
  /** @type {Map<string, Exact>[]} */ (list ?? []).map((change) => /** @type {Change} */ (Object.fromEntries(change)));

export class StoreView {
  /** @type {Exact} */
  #store;
  /** The changes of this many lines are in it. */
  #applied = 0;
  /** @type {Map<string, boolean>} */
  #folds = new Map();
  /** @type {HTMLElement} */
  #frame;
  /** @type {HTMLElement[]} */
  #lines;

  /**
   * @param {HTMLElement} frame
   * @param {HTMLElement[]} lines
   */
  constructor(frame, lines) {
    [this.#frame, this.#lines] = [frame, lines];
    const [rest, files, changes] = /** @type {[Exact, Map<string, string>, Exact]} */ (
      parseExact(frame.dataset.store ?? "")
    );
    this.#store = rest;
    for (const [key, id] of files) this.#put(pointerStep(key), parseExact(sharedText(id) ?? "null"));
    for (const { path, after } of changesIn(changes)) this.#put(path, after);
  }

  /**
   * As the engine does it: no value removes what is there, and an index past the end of a list adds to it.
   * @param {string} pointer
   * @param {Exact | undefined} value
   */
  #put(pointer, value) {
    const steps = pointerSteps(pointer);
    const last = steps.pop();
    /** @type {Exact | undefined} */
    let parent = this.#store;
    for (const step of steps) {
      parent = parent instanceof Map ? parent.get(step) : Array.isArray(parent) ? parent[Number(step)] : undefined;
    }
    if (last === undefined) this.#store = value ?? new Literal("null");
    else if (Array.isArray(parent)) parent.splice(Number(last), 1, ...(value === undefined ? [] : [value]));
    else if (parent instanceof Map && value !== undefined) parent.set(last, value);
    else if (parent instanceof Map) parent.delete(last);
  }

  /** They are read anew each time, as the store takes their values in and later changes them. */
  #changesOf(/** @type {number} */ index) {
    const text = this.#lines[index]?.dataset.changes;
    return changesIn(text === undefined ? undefined : parseExact(text));
  }

  /** @param {number} index */
  showAfter(index) {
    while (this.#applied <= index)
      for (const { path, after } of this.#changesOf(this.#applied++)) this.#put(path, after);
    while (this.#applied > index + 1) {
      for (const { path, before } of this.#changesOf(--this.#applied).reverse()) this.#put(path, before);
    }
    const changed = this.#changesOf(index).map(({ path }) => path);
    const isKnown = !(this.#store instanceof Literal);
    const top = this.#frame.scrollTop;
    this.#frame.replaceChildren(
      isKnown ? jsonTree(this.#store, { changed, folds: this.#folds }) : make("p", { class: "note" }, "Not known yet."),
    );
    this.#frame.scrollTop = top;
    const change = findOne(this.#frame, ".changed");
    if (change) bringIntoFrame(change, this.#frame);
  }
}
