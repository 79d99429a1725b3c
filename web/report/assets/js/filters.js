// The controls above the list of runs. They only change the place.

import { dropDown, findOne, make, naturally } from "./dom.js";
import { placeWith, shiftTo } from "./place.js";
import { FACETS, filtered } from "./selection.js";

/** @typedef {import("./selection.js").Row} Row */

const VERDICT_CHOICES = { "": "All", failed: "Failed", error: "Errors", skipped: "Skipped", passed: "Passed" };
/** A list that is no longer than this is read at a glance. */
const GLANCED_RUNS = 5;
const ARRANGEMENTS = {
  group: { "": "Group by cause", tool: "Group by tool", state: "Group by state", none: "No groups" },
  sort: { "": "Sort by name", faults: "Most faults first", turns: "Most turns first", tokens: "Most tokens first" },
};

/** @param {string} key */
const setter = (key) => (/** @type {string} */ value) => {
  shiftTo(placeWith("", key === "sort" || key === "q" ? { [key]: value } : { [key]: value, only: "" }));
};

/**
 * How many runs each value of a facet would leave.
 * @param {Row[]} rows
 * @param {URLSearchParams} query
 * @param {string} facet
 */
function tally(rows, query, facet) {
  /** @type {Map<string, number>} */
  const numbers = new Map();
  for (const row of filtered(rows, query, facet)) {
    for (const value of FACETS[facet]?.(row) ?? []) numbers.set(value, (numbers.get(value) ?? 0) + 1);
  }
  return numbers;
}

export class Filters {
  #verdicts = make("div", { class: "choices", role: "radiogroup", "aria-label": "Show runs" });
  #search = make("input", { type: "search", placeholder: "Search runs", "aria-label": "Search runs" });
  #facets = make("div", { class: "facets" });
  element = make("div", { class: "filters" }, this.#verdicts, this.#search, this.#facets);

  constructor() {
    this.#search.addEventListener("input", () => {
      setter("q")(this.#search.value);
    });
    for (const [value, label] of Object.entries(VERDICT_CHOICES)) {
      const radio = make("input", { type: "radio", name: "verdict", value });
      radio.addEventListener("change", () => {
        setter("verdict")(value);
      });
      this.#verdicts.append(make("label", {}, radio, `${label} `, make("span", { class: "number" })));
    }
  }

  /**
   * @param {import("./selection.js").Listing} listing
   * @param {Row[]} found Those that the search found.
   * @param {URLSearchParams} query
   */
  show({ rows, rules }, found, query) {
    if (this.#search.value !== (query.get("q") ?? "")) this.#search.value = query.get("q") ?? "";
    this.element.hidden = rows.length < 2;
    const verdicts = tally(found, query, "verdict");
    for (const radio of this.#verdicts.querySelectorAll("input")) {
      const number = radio.value === "" ? filtered(found, query, "verdict").length : (verdicts.get(radio.value) ?? 0);
      radio.checked = radio.value === (query.get("verdict") ?? "");
      radio.parentElement?.toggleAttribute(
        "hidden",
        radio.value !== "" && !rows.some((row) => row.verdict === radio.value),
      );
      radio.parentElement?.lastElementChild?.replaceChildren(String(number));
    }

    const focused = this.#facets.contains(document.activeElement) ? document.activeElement?.ariaLabel : undefined;
    const selects = ["rule", "tool", "state", "tag", "source", "pack"].flatMap((facet) => {
      const [numbers, chosen] = [tally(found, query, facet), query.get(facet) ?? ""];
      const isOffered = (/** @type {string} */ value) => facet !== "rule" || rules.includes(value);
      const values = [...new Set([...numbers.keys()].filter(isOffered).concat(chosen || []))].sort(naturally);
      const isTelling = rows.length > GLANCED_RUNS && values.length > (facet === "source" || facet === "pack" ? 1 : 0);
      const options = values.map(
        (value) => /** @type {[string, string]} */ ([value, `${value} (${numbers.get(value) ?? 0})`]),
      );
      return isTelling || chosen
        ? [dropDown(`Filter by ${facet}`, [["", `Any ${facet}`], ...options], chosen, setter(facet))]
        : [];
    });
    for (const select of selects) select.classList.toggle("set", select.value !== "");
    const arrangements = (rows.length > GLANCED_RUNS ? Object.entries(ARRANGEMENTS) : []).map(([key, options]) =>
      dropDown(key === "group" ? "Group" : "Sort", Object.entries(options), query.get(key) ?? "", setter(key)),
    );
    const isFiltered = ["q", "only", ...Object.keys(FACETS)].some((key) => query.has(key));
    this.#facets.replaceChildren(
      ...selects,
      ...arrangements,
      isFiltered ? make("a", { href: "#?" }, "Clear filters") : "",
    );
    if (focused) findOne(this.#facets, `[aria-label="${focused}"]`)?.focus();
  }
}
