// `<entry-comparison>`: any two entries of a site, which the place names as `#?old=3&new=7`.

import { counted, dropDown, findOne, make, naturally } from "./dom.js";
import { longList } from "./long-list.js";
import { currentPlace, followPlace, placeWith, shiftTo } from "./place.js";
import { sideBySide } from "./side-by-side.js";
import { entryAddress, site } from "./site-history.js";

/**
 * As `ComparedRun` is written.
 * @typedef {{ id: string, title: string, verdict: import("./dom.js").Verdict, is_red: boolean, digest: string, lines: import("./side-by-side.js").Line[] }} Compared
 * @typedef {import("./site-history.js").Entry} Entry
 * @typedef {{ old?: Compared, current?: Compared }} Difference
 */

/** The tone of each kind, worst first. */
const DIFFERENCES = {
  "newly failing": "failed",
  fixed: "passed",
  changed: "error",
  added: "skipped",
  removed: "skipped",
};

/** @type {Map<number, Promise<Compared[]>>} */
const loadedRuns = new Map();

/** @param {Entry} entry */
function runsOf({ number, label }) {
  const loading =
    loadedRuns.get(number) ??
    new Promise((resolve, reject) => {
      const script = make("script", { src: `entries/${number}/runs.js` });
      script.addEventListener("runs", (event) => {
        resolve(/** @type {CustomEvent<Compared[]>} */ (event).detail);
      });
      // A script that has loaded and said nothing is damaged.
      script.onload = script.onerror = () => {
        reject(new Error(`The runs of ${label} cannot be read.`));
      };
      document.head.append(script);
    });
  loadedRuns.set(number, loading);
  return loading;
}

/**
 * As `runthrough diff` has it.
 * @param {Difference} difference
 */
function kindOf({ old, current }) {
  if (!old || !current) return old ? "removed" : "added";
  if (current.is_red && !old.is_red) return "newly failing";
  if (old.is_red && current.verdict === "passed") return "fixed";
  return old.verdict === current.verdict && old.digest === current.digest ? undefined : "changed";
}

/**
 * As `run_anchor` makes it.
 * @param {string} id
 */
const anchorOf = (id) =>
  `run-${[...new TextEncoder().encode(id)]
    .map((byte) =>
      /[\w/-]/.test(String.fromCharCode(byte)) ? String.fromCharCode(byte) : `.${byte.toString(16).padStart(2, "0")}`,
    )
    .join("")}`;

/**
 * @param {Difference} difference
 * @param {[Entry, Entry]} entries
 * @param {boolean} isOpen
 */
function differenceRow({ old, current }, [before, after], isOpen) {
  const side = (/** @type {Entry} */ entry, /** @type {Compared | undefined} */ run) => ({
    title: entry.label,
    lines: run?.lines ?? [],
    link: run && entryAddress(entry, anchorOf(run.id)),
  });
  const verdicts = [old, current].flatMap((run) => run?.verdict ?? []).join(" → ");
  const heading = [make("strong", {}, (current ?? old)?.title), make("span", { class: "chip" }, verdicts)];
  if (!old?.lines.length && !current?.lines.length) return make("div", { class: "difference" }, ...heading);
  const fold = make("details", { class: "difference", open: isOpen ? "" : undefined }, make("summary", {}, ...heading));
  fold.addEventListener("toggle", () => {
    if (fold.childElementCount === 1) fold.append(sideBySide(side(before, old), side(after, current)));
  });
  return fold;
}

/** @param {[Entry, Entry]} entries */
async function comparison(entries) {
  const [before, after] = await Promise.all([runsOf(entries[0]), runsOf(entries[1])]);
  /** @type {Map<string, Difference>} */
  const pairs = new Map(before.map((old) => [old.id, { old }]));
  for (const current of after) pairs.set(current.id, { ...pairs.get(current.id), current });
  const differing = [...pairs].filter(([, pair]) => kindOf(pair)).sort(([a], [b]) => naturally(a, b));
  const kinds = Object.entries(DIFFERENCES)
    .map(([kind, tone]) => ({
      kind,
      tone,
      all: differing.map(([, pair]) => pair).filter((pair) => kindOf(pair) === kind),
    }))
    .filter(({ all }) => all.length > 0);
  const groups = kinds.map(({ kind, tone, all }) => {
    const badge = make(
      "span",
      { class: `badge ${all.some((pair) => !pair.old && pair.current?.is_red) ? "failed" : tone}` },
      kind,
    );
    const head = make(
      "div",
      { class: "group-head" },
      badge,
      make("span", { class: "note" }, counted(all.length, "test")),
    );
    const list = longList(all, (pair) => differenceRow(pair, entries, pair === kinds[0]?.all[0]));
    return make("div", { class: "group differences" }, head, list);
  });
  const tally = `${counted(differing.length, "difference")}; ${pairs.size - differing.length} unchanged.`;
  return [make("p", { class: "note", role: "status" }, tally), ...groups];
}

/** @param {HTMLElement} host */
function showComparisons(host) {
  const options = site.entries
    .map(({ number, label }) => /** @type {[string, string]} */ ([String(number), label]))
    .reverse();
  const picker = (/** @type {string} */ label) =>
    dropDown(label, options, "", () => {
      shiftTo(placeWith("", { old: old.value, new: current.value }));
    });
  const [old, current, result] = [picker("Old entry"), picker("New entry"), make("div", { class: "run-groups" })];
  host.replaceChildren(make("div", { class: "facets" }, old, "→", current), result);
  const show = async (/** @type {boolean} */ isLink) => {
    const { query } = currentPlace();
    const entryOf = (/** @type {string} */ key, /** @type {number} */ fallback) =>
      query.has(key) ? site.entries.find(({ number }) => String(number) === query.get(key)) : site.entries.at(fallback);
    const [before, after] = [entryOf("old", -2), entryOf("new", -1)];
    [old.value, current.value] = [String(before?.number ?? old.value), String(after?.number ?? current.value)];
    const parts = await (
      before && after ? comparison([before, after]) : Promise.reject(new Error("That entry is no longer kept."))
    ).catch((/** @type {unknown} */ error) => [
      make("p", { role: "alert" }, error instanceof Error ? error.message : ""),
    ]);
    if (query.toString() !== currentPlace().query.toString()) return;
    result.replaceChildren(...parts);
    if (isLink) host.parentElement?.scrollIntoView();
  };
  followPlace((isLink) => void show(isLink));
  void show(currentPlace().query.has("old"));
}

const comparisonHost = findOne(document, "entry-comparison");
if (comparisonHost) showComparisons(comparisonHost);
