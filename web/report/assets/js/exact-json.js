// JSON as it was written. `JSON.parse` would round a long id, and put keys that look like numbers first.

/** A number, `true`, `false` or `null`. */
export class Literal {
  /** @type {string} */
  text;

  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }
}

/**
 * @typedef {string | Literal | ExactList | ExactMap} Exact
 * @typedef {Exact[]} ExactList
 * @typedef {Map<string, Exact>} ExactMap
 */

const SCALAR = /"[^"\\]*(?:\\.[^"\\]*)*"|[^\s"{}[\],:]+/g;

/**
 * @param {string} text
 * @returns {Exact}
 */
export function parseExact(text) {
  // Every scalar becomes a string, whose first character says what it was.
  const tagged = text.replace(SCALAR, (scalar) => (scalar.startsWith('"') ? `"$${scalar.slice(1)}` : `"#${scalar}"`));
  return untagged(JSON.parse(tagged));
}

/**
 * @param {unknown} value
 * @returns {Exact}
 */
function untagged(value) {
  if (typeof value === "string") return value.startsWith("$") ? value.slice(1) : new Literal(value.slice(1));
  if (Array.isArray(value)) return value.map(untagged);
  return new Map(Object.entries(/** @type {object} */ (value)).map(([key, item]) => [key.slice(1), untagged(item)]));
}

/** @param {string} key */
export const pointerStep = (key) => `/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;

/** @param {string} pointer */
export const pointerSteps = (pointer) =>
  pointer
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
