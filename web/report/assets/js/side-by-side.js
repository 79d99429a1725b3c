// Two timelines side by side, from their first difference.

import { align } from "./align.js";
import { counted, make, smallButton, SYMBOLS } from "./dom.js";

/** This many lines show before the first difference, and this many from it. */
const [LINES_BEFORE, LINES_AFTER] = [3, 12];

/**
 * @typedef {object} Line
 * @property {number | null} turn
 * @property {number} event
 * @property {string} kind
 * @property {string} name
 * @property {string} text
 * @property {import("./dom.js").Verdict} [verdict]
 * @property {string} key
 * @typedef {{ title: string, lines: Line[], link?: string }} Side
 */

/**
 * @param {Side} side
 * @param {number | undefined} index
 */
function comparedLine({ lines, link }, index) {
  const line = index === undefined ? undefined : lines[index];
  if (!line) return make("span", { class: "entry absent" });
  const attributes = { class: `entry ${line.kind} ${line.verdict ?? ""}`, title: `${line.name} ${line.text}` };
  return make(
    link === undefined ? "span" : "a",
    { ...attributes, href: link && `${link}?event=${line.event + 1}` },
    make("span", { class: "kind" }, line.kind),
    line.verdict && make("b", { role: "img", "aria-label": line.verdict }, SYMBOLS[line.verdict]),
    line.name === "" ? undefined : make("code", {}, line.name),
    make("span", { class: "text" }, line.text),
  );
}

/**
 * @param {Side} old
 * @param {Side} current
 * @param {number} [turn] That of the first difference that counts, if it is known.
 */
export function sideBySide(old, current, turn) {
  const [before, after] = [old, current].map(({ lines }) => lines.map(({ key }) => key));
  const pairs = align(before ?? [], after ?? []).map((pair) => {
    const sides = [old.lines[pair.old ?? -1], current.lines[pair.new ?? -1]];
    return { ...pair, sides, turn: sides[1]?.turn ?? sides[0]?.turn ?? null };
  });
  const differing = pairs.filter((pair) => !pair.isSame);
  // A reworded reply alone is no change.
  const counts = (/** @type {(typeof pairs)[number]} */ pair) =>
    turn === undefined ? pair.sides.some((line) => line && line.kind !== "agent") : pair.turn === turn;
  const first = differing.find(counts) ?? differing[0];
  const start = first ? pairs.indexOf(first) : pairs.length;

  const table = make("div", { class: "side-by-side" });
  const draw = (/** @type {number} */ from, /** @type {number} */ to) => {
    const rows = pairs.slice(from, to).map((pair, offset) => {
      const opensTurn = offset === 0 || pairs[from + offset - 1]?.turn !== pair.turn;
      return make(
        "div",
        { class: `pair ${pair.isSame ? "same" : "differs"} ${pair === first ? "first" : ""}` },
        make("span", { class: "note" }, opensTurn ? (pair.turn === null ? "End" : `Turn ${pair.turn}`) : ""),
        comparedLine(old, pair.old),
        comparedLine(current, pair.new),
      );
    });
    const more = (/** @type {number} */ number, /** @type {string} */ word, /** @type {[number, number]} */ range) =>
      number <= 0
        ? []
        : [
            smallButton(`Show ${counted(number, `${word} line`)}`, () => {
              draw(...range);
            }),
          ];
    const titles = ["", old.title, current.title].map((title) => make("strong", {}, title));
    table.replaceChildren(
      make("div", { class: "pair" }, ...titles),
      ...more(from, "earlier", [0, to]),
      ...rows,
      ...more(pairs.length - to, "later", [from, pairs.length]),
    );
  };
  draw(Math.max(0, start - LINES_BEFORE), start + LINES_AFTER);
  return table;
}

customElements.define(
  "side-by-side",
  class extends HTMLElement {
    static observedAttributes = ["data-lines", "data-turn", "data-new"];

    // A live page gives the same element another pair of runs.
    attributeChangedCallback() {
      const { lines = "[[],[]]", turn, new: link } = this.dataset;
      /** @type {unknown} */
      const parsed = JSON.parse(lines);
      const [old, current] = /** @type {[Line[], Line[]]} */ (parsed);
      const sides = /** @type {const} */ ([
        { title: "Baseline", lines: old },
        { title: "Now", lines: current, link },
      ]);
      this.replaceChildren(sideBySide(...sides, turn === undefined ? undefined : Number(turn)));
    }
  },
);
