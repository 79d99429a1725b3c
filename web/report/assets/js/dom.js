// Small helpers for building elements. Text only ever goes in as text.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | undefined>} attributes
 * @param {...(Node | string | undefined)} children
 */
export function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (value !== undefined) element.setAttribute(name, value);
  element.append(...children.filter((child) => child !== undefined));
  return element;
}

/**
 * @param {string} label
 * @param {() => void} action
 */
export function smallButton(label, action) {
  const button = make("button", { type: "button", class: "small" }, label);
  button.addEventListener("click", action);
  return button;
}

/**
 * A drop-down list of values, each with its label.
 * @param {string} label
 * @param {[string, string][]} options
 * @param {string} value
 * @param {(value: string) => void} choose
 */
export function dropDown(label, options, value, choose) {
  const select = make("select", { "aria-label": label });
  for (const [own, text] of options) select.add(new Option(text, own, false, own === value));
  select.addEventListener("change", () => {
    choose(select.value);
  });
  return select;
}

/**
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
export const findAll = (parent, selector) => /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(selector)]);

/**
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {HTMLElement | undefined}
 */
export const findOne = (parent, selector) =>
  /** @type {HTMLElement | null} */ (parent.querySelector(selector)) ?? undefined;

/**
 * The JSON that a saved page holds under an id.
 * @param {string} id
 * @returns {unknown}
 */
export const pageData = (id) => JSON.parse(document.getElementById(id)?.textContent ?? "null");

/**
 * A prompt or a store file, which a page holds once.
 * @param {string} id
 */
export const sharedText = (id) => document.querySelector(`[data-text="${CSS.escape(id)}"]`)?.textContent;

/**
 * @param {number} number
 * @param {string} noun
 */
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** Orders names as people do: `log-9` before `log-10`. */
export const naturally = new Intl.Collator("en", { numeric: true }).compare;

/** @typedef {"failed" | "error" | "skipped" | "passed"} Verdict */
export const SYMBOLS = { failed: "✕", error: "!", skipped: "–", passed: "✓" };

/** @param {Verdict} verdict */
export const verdictBadge = (verdict) => make("span", { class: `badge ${verdict}` }, `${SYMBOLS[verdict]} ${verdict}`);

/**
 * Scrolls a frame, and nothing around it, so that the element is in its middle.
 * @param {Element} element
 * @param {Element} frame
 */
export function centre(element, frame) {
  const [inner, outer] = [element.getBoundingClientRect(), frame.getBoundingClientRect()];
  frame.scrollBy(
    inner.x - outer.x + (inner.width - outer.width) / 2,
    inner.y - outer.y + (inner.height - outer.height) / 2,
  );
}

/**
 * As `centre`, if the element is not well within the frame already.
 * @param {Element} element
 * @param {Element} frame
 */
export function bringIntoFrame(element, frame) {
  const [inner, outer] = [element.getBoundingClientRect(), frame.getBoundingClientRect()];
  const room = Math.min(inner.height, outer.height / 8);
  const isAcross = inner.left >= outer.left - 1 && inner.right <= outer.right + 1;
  if (!isAcross || inner.top < outer.top + room || inner.bottom > outer.bottom - room) centre(element, frame);
}
