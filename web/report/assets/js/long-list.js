// A list of any length, of which only the parts that have come near the screen are drawn.

import { make } from "./dom.js";

const PART_ITEMS = 40;

/**
 * Each part that is not drawn keeps its room, so the scroll bar is true from the start.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} draw
 */
export function longList(items, draw) {
  const parts = Array.from({ length: Math.ceil(items.length / PART_ITEMS) }, (_, index) => {
    const length = Math.min(PART_ITEMS, items.length - index * PART_ITEMS);
    return make("div", { class: "part", style: `--items:${length}` });
  });
  const fill = (/** @type {number} */ index) => {
    const part = parts[index];
    if (part?.childElementCount === 0)
      part.append(...items.slice(index * PART_ITEMS, (index + 1) * PART_ITEMS).map(draw));
  };
  fill(0);
  if (parts.length > 1) {
    // Its neighbours are drawn too, so that the Tab key never runs out of rows.
    const observer = new IntersectionObserver((seen) => {
      for (const { target } of seen.filter(({ isIntersecting }) => isIntersecting)) {
        const index = parts.findIndex((part) => part === target);
        [index - 1, index, index + 1].forEach(fill);
      }
    });
    for (const part of parts) observer.observe(part);
  }
  return make("div", { class: "long-list" }, ...parts);
}
