// Where the reader is: `#run-ID?event=3&verdict=failed`. All views go there by links, and follow the `place` event.

/** Browsers refuse an address that changes as fast as a held key repeats. */
const SETTLE_MS = 120;

let [placeHash, isInAddress] = [location.hash, true];
/** @type {ReturnType<typeof setTimeout> | undefined} */
let unwritten;

/** @typedef {{ run: string, query: URLSearchParams }} Place `run` is its anchor, or empty in the list. */

/** @returns {Place} */
export function currentPlace() {
  const [run = "", ...query] = placeHash.slice(1).split("?");
  return { run: run.startsWith("run-") ? run : "", query: new URLSearchParams(query.join("?")) };
}

/**
 * The address of the current filter, with a run and some changes. An empty value takes its key away.
 * @param {string} run
 * @param {Record<string, string>} changes
 */
export function placeWith(run, changes = {}) {
  const { query } = currentPlace();
  for (const [key, value] of Object.entries({ event: "", ...changes })) {
    if (value === "") query.delete(key);
    else query.set(key, value);
  }
  return `#${run}${query.size > 0 || run === "" ? `?${query.toString()}` : ""}`;
}

/** @param {boolean} isLink Whether the reader followed one, and so expects to be taken there. */
function announce(isLink) {
  dispatchEvent(new CustomEvent("place", { detail: isLink }));
}

function writePlace() {
  clearTimeout(unwritten);
  if (unwritten !== undefined) history.replaceState(null, "", placeHash);
  unwritten = undefined;
}

/**
 * A step that Back undoes.
 * @param {string} hash
 */
export function goTo(hash) {
  writePlace();
  if (isInAddress && hash !== placeHash) history.pushState(null, "", hash);
  placeHash = hash;
  announce(true);
}

/**
 * A step too small for Back, such as to the next event.
 * @param {string} hash
 */
export function shiftTo(hash) {
  placeHash = hash;
  clearTimeout(unwritten);
  if (isInAddress) unwritten = setTimeout(writePlace, SETTLE_MS);
  announce(false);
}

/**
 * Starts afresh. In the playground the address names the pack, so there the place is only remembered.
 * @param {boolean} usesAddress
 */
export function resetPlace(usesAddress) {
  clearTimeout(unwritten);
  [unwritten, isInAddress, placeHash] = [undefined, usesAddress, usesAddress ? location.hash : ""];
  announce(false);
}

addEventListener("popstate", () => {
  if (isInAddress) resetPlace(true);
});

addEventListener("click", (click) => {
  const link = click.target instanceof Element ? click.target.closest('a[href^="#run-"], a[href^="#?"]') : null;
  if (!link || (isInAddress && (click.ctrlKey || click.metaKey || click.shiftKey))) return;
  click.preventDefault();
  goTo(link.getAttribute("href") ?? "");
});

/**
 * Tells `follow` of each place, until the function that is returned is called.
 * @param {(isLink: boolean) => void} follow
 */
export function followPlace(follow) {
  const listener = (/** @type {Event} */ event) => {
    follow(event instanceof CustomEvent && event.detail === true);
  };
  addEventListener("place", listener);
  return () => {
    removeEventListener("place", listener);
  };
}
