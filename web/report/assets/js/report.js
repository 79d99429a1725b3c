// A saved report: it unpacks the run that the place names, and searches the runs that it has not unpacked.

import { findAll, findOne, make, pageData } from "./dom.js";
import { RunList } from "./list.js";
import { currentPlace, followPlace } from "./place.js";

// The graph is left out, as it names every state in every run. So are the labels that every run has.
const UNSEARCHED = /<svg .*?<\/svg>|<(?:h3|dt|span class="(?:kind|label)")>[^<]*|<[^>]*>/gs;

/** As `packing.rs` writes them. */
const bundles = findAll(document, "[data-runs]").map((element) => ({
  element,
  anchors: element.dataset.runs?.split(" ") ?? [],
}));
const [overview, screen, stage] = [".overview", ".screen", ".stage"].map((part) => findOne(document, part));

/**
 * The markup of each of a bundle's runs.
 * @param {HTMLElement} element
 */
async function unpack(element) {
  if (element.localName === "noscript") return [element.textContent];
  const binary = atob(element.textContent);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  const text = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
  // Written in two parts, as this script stands within the page.
  return text.split("<!" + "---->");
}

/** @type {Promise<[string, string][]> | undefined} */
let searchable;

async function readAll() {
  /** @type {[string, string][]} */
  const texts = [];
  for (const { element, anchors } of bundles) {
    const runs = await unpack(element);
    anchors.forEach((anchor, index) => {
      const words = (runs[index] ?? "").replace(UNSEARCHED, " ");
      texts.push([
        anchor,
        words.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&").toLowerCase(),
      ]);
    });
  }
  return texts;
}

/** @param {string} query */
async function searchRuns(query) {
  const words = query.toLowerCase().split(/\s+/);
  const texts = await (searchable ??= readAll());
  return texts.filter(([, text]) => words.every((word) => text.includes(word))).map(([anchor]) => anchor);
}

let [shownRun, listTop] = ["", 0];

async function showPlace() {
  const { run } = currentPlace();
  if (run === shownRun || !overview || !screen || !stage) return;
  const left = shownRun;
  if (left === "") listTop = scrollY;
  shownRun = run;
  [overview.hidden, screen.hidden] = [run !== "", run === ""];
  if (run === "") {
    stage.replaceChildren();
    scrollTo(0, listTop);
    findOne(overview, `[data-run="${CSS.escape(left)}"] .run-name`)?.focus({ preventScroll: true });
    return;
  }
  const bundle = bundles.find(({ anchors }) => anchors.includes(run));
  const markup = bundle && (await unpack(bundle.element))[bundle.anchors.indexOf(run)];
  if (run !== shownRun) return;
  if (markup === undefined) stage.replaceChildren(make("p", { role: "alert" }, "This report has no such run."));
  else stage.innerHTML = markup;
  scrollTo(0, 0);
  findOne(stage, ".timeline")?.focus({ preventScroll: true });
}

history.scrollRestoration = "manual";
followPlace(() => void showPlace());
void showPlace();
const runList = findOne(document, "run-list");
if (runList instanceof RunList) {
  const isFiltered = currentPlace().run === "" && currentPlace().query.size > 0;
  void runList.show(/** @type {import("./selection.js").Listing} */ (pageData("listing")), searchRuns).then(() => {
    if (isFiltered) runList.scrollIntoView();
  });
}
