// `<scenario-history>`: each scenario's verdict in each entry of a site.

import { counted, findOne, make, naturally, pageData, SYMBOLS } from "./dom.js";
import { longList } from "./long-list.js";

/** It shows this many of the latest entries. */
const HISTORY_COLUMNS = 30;

/**
 * As `site/scenarios.rs` writes them.
 * @typedef {{ label: string, number: number }} Entry
 * @typedef {object} Scenario
 * @property {string} title
 * @property {string} pack
 * @property {string | null} anchor
 * @property {string} verdicts
 * @property {number | null} first
 * @property {number | null} since
 * @property {number} flips
 * @property {boolean} is_flaky
 */
export const site = /** @type {{ entries: Entry[], scenarios: Scenario[] }} */ (pageData("history"));

/**
 * @param {Entry} entry
 * @param {string | null} anchor
 */
export const entryAddress = ({ number }, anchor) =>
  `entries/${number}/index.html${anchor === null ? "" : `#${anchor}`}`;

/** @type {Record<string, import("./dom.js").Verdict>} */
const BY_LETTER = { f: "failed", e: "error", s: "skipped", p: "passed" };

/** @type {Record<string, (scenario: Scenario) => boolean>} */
const HISTORY_VIEWS = {
  Failing: ({ since }) => since !== null,
  Flaky: ({ is_flaky }) => is_flaky,
  "Failed before": ({ first, since }) => first !== null && since === null,
  All: () => true,
};

const namesPacks = site.scenarios.some(({ pack }) => pack !== site.scenarios[0]?.pack);

/** @param {Scenario} scenario */
function historyRow({ title, pack, anchor, verdicts, first, since, flips, is_flaky }) {
  const cells = site.entries.map((entry, index) => {
    const verdict = BY_LETTER[verdicts[index] ?? ""];
    if (!verdict) return make("span", {});
    const label = `${entry.label}: ${verdict}`;
    return make(
      "a",
      { class: verdict, href: entryAddress(entry, anchor), title: label, "aria-label": label },
      SYMBOLS[verdict],
    );
  });
  const when = (/** @type {string} */ words, /** @type {number | null} */ index) => {
    const entry = site.entries[index ?? -1];
    return entry && make("span", {}, `${words} `, make("a", { href: entryAddress(entry, anchor) }, entry.label));
  };
  return make(
    "div",
    { class: "scenario" },
    make("strong", {}, namesPacks ? `${pack}: ${title}` : title),
    make("span", { class: "cells" }, ...cells.slice(-HISTORY_COLUMNS)),
    make(
      "span",
      { class: "heading note" },
      is_flaky ? make("span", { class: "badge error" }, `flaky: ${counted(flips, "flip")}`) : undefined,
      when("failing since", since),
      first === since ? undefined : when("first failed in", first),
    ),
  );
}

/** @param {HTMLElement} host */
function showHistory(host) {
  site.scenarios.sort((a, b) => (b.since ?? -1) - (a.since ?? -1) || b.flips - a.flips || naturally(a.title, b.title));
  const choices = make("div", { class: "choices", role: "radiogroup", "aria-label": "Show scenarios" });
  const search = make("input", { type: "search", placeholder: "Search scenarios", "aria-label": "Search scenarios" });
  const list = make("div", { class: "group scenarios", tabindex: "0" });
  let view = Object.keys(HISTORY_VIEWS).find((name) => site.scenarios.some(HISTORY_VIEWS[name] ?? Boolean)) ?? "All";
  const draw = () => {
    const words = search.value.toLowerCase().trim();
    const shown = site.scenarios.filter((one) => HISTORY_VIEWS[view]?.(one) && one.title.toLowerCase().includes(words));
    list.replaceChildren(
      shown.length > 0 ? longList(shown, historyRow) : make("p", { class: "note" }, "No scenario matches."),
    );
  };
  for (const [name, isShown] of Object.entries(HISTORY_VIEWS)) {
    const radio = make("input", { type: "radio", name: "history", checked: name === view ? "" : undefined });
    radio.addEventListener("change", () => {
      view = name;
      draw();
    });
    choices.append(
      make(
        "label",
        {},
        radio,
        `${name} `,
        make("span", { class: "number" }, String(site.scenarios.filter(isShown).length)),
      ),
    );
  }
  search.addEventListener("input", draw);
  host.replaceChildren(make("div", { class: "filters" }, choices, search), list);
  draw();
}

const historyHost = findOne(document, "scenario-history");
if (historyHost) showHistory(historyHost);
