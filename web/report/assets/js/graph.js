// Moves the mark on a run's graph.

import { bringIntoFrame, findAll, findOne } from "./dom.js";

const edgesOf = (/** @type {HTMLElement | undefined} */ element) => element?.dataset.edges?.split(" ") ?? [];

/**
 * Fills the state after the line, picks out the edges that it took, and fades the part of the path that is still to come.
 * @param {HTMLElement} frame
 * @param {HTMLElement[]} lines
 * @param {number} index
 */
export function markGraph(frame, lines, index) {
  const [line, taken] = [lines[index], new Set(lines.slice(0, index + 1).flatMap(edgesOf))];
  for (const state of findAll(frame, "[data-state]")) {
    state.classList.toggle("here", state.dataset.state === line?.dataset.state);
  }
  for (const part of findAll(frame, "[data-edges]")) {
    part.classList.toggle("to-come", !edgesOf(part).some((edge) => taken.has(edge)));
    part.classList.toggle(
      "here",
      edgesOf(part).some((edge) => edgesOf(line).includes(edge)),
    );
  }
  const here = findOne(frame, ".here[data-state]");
  if (here) bringIntoFrame(here, frame);
}
