// Finishes the detail of a line when it is first shown: its JSON, its prompt and the checks of its turn.

import { align } from "./align.js";
import { counted, findAll, findOne, make, sharedText } from "./dom.js";
import { parseExact } from "./exact-json.js";
import { jsonTree } from "./json-tree.js";

/** A prompt that is longer than this, or has changed, is folded. */
const UNFOLDED_PROMPT = 400;

/**
 * The lines that differ, each with one line around it.
 * @param {string} old
 * @param {string} text
 */
function promptChanges(old, text) {
  const [before, after] = [old.split("\n"), text.split("\n")];
  const pairs = align(before, after);
  const line = (/** @type {string} */ tone, /** @type {string} */ sign, /** @type {string | undefined} */ words) =>
    words === undefined ? [] : [make("div", { class: tone }, `${sign} ${words}`)];
  const diff = make("div", { class: "pre diff" });
  /** @type {HTMLElement[]} */
  let added = [];
  pairs.forEach((pair, index) => {
    const isNear = pairs[index - 1]?.isSame === false || pairs[index + 1]?.isSame === false;
    if (pair.isSame) {
      diff.append(...added, ...line("same", " ", isNear ? after[pair.new ?? -1] : undefined));
      added = [];
    } else {
      diff.append(...line("removed", "-", before[pair.old ?? -1]));
      added.push(...line("added", "+", after[pair.new ?? -1]));
    }
  });
  diff.append(...added);
  return diff;
}

/** @param {HTMLElement} slot */
function fillPrompt(slot) {
  const [text, old] = [slot.dataset.prompt, slot.dataset.before].map((id) => (id === undefined ? id : sharedText(id)));
  if (text === undefined) {
    slot.replaceChildren(make("p", { class: "note" }, "Its text was not kept."));
    return;
  }
  const whole = make("div", { class: "pre" }, text);
  const summary = make("summary", {}, `All of it, ${counted(text.length, "character")}`);
  const isFolded = old !== undefined || (text.length > UNFOLDED_PROMPT && !slot.closest(".fold"));
  slot.replaceChildren(
    old === undefined ? "" : promptChanges(old, text),
    isFolded ? make("details", { class: "fold" }, summary, whole) : whole,
  );
}

/**
 * @param {[HTMLElement, () => void][]} checks Each one's detail, and the way to it.
 */
function checksOfTurn(checks) {
  const items = checks.map(([check, choose]) => {
    const [badge, name, reading] = [".badge", ".check-name", ".reading"].map((part) => findOne(check, part));
    const button = make(
      "button",
      { type: "button", class: "turn-check" },
      badge?.cloneNode(true),
      make("code", {}, name?.textContent),
      make("span", { class: "text" }, reading?.textContent),
    );
    button.addEventListener("click", choose);
    return button;
  });
  return make(
    "div",
    { class: "event" },
    make("span", { class: "label" }, "Checks of this turn"),
    make("div", {}, ...items),
  );
}

/**
 * @param {HTMLElement} detail
 * @param {[HTMLElement, () => void][]} checks
 */
export function finishDetail(detail, checks) {
  for (const payload of findAll(detail, ".json")) payload.replaceWith(jsonTree(parseExact(payload.textContent)));
  findAll(detail, ".prompt").forEach(fillPrompt);
  if (checks.length > 0)
    detail.insertBefore(checksOfTurn(checks), findOne(detail, ".event.request, .event.about") ?? null);
}
