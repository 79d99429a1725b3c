// The page's way to the scripts that it shares with report.html.

import "../../report/assets/js/pager.js";
import "../../report/assets/js/side-by-side.js";
import "../../report/assets/js/trace.js";

import { RunList } from "../../report/assets/js/list.js";
import { currentPlace, followPlace, placeWith, shiftTo } from "../../report/assets/js/place.js";
import type { Listing } from "../../report/assets/js/selection.js";

export { resetPlace } from "../../report/assets/js/place.js";

export function listRuns(host: Element, listing: string, search: (words: string) => string[]): void {
  const list = host.querySelector<RunList>("run-list") ?? host.appendChild(new RunList());
  void list.show(JSON.parse(listing) as Listing, search);
}

export const placedRun = (): string | undefined => currentPlace().run || undefined;

/** The run that the place names, else the first in the list that has a trace. */
export function listedRun(): string | undefined {
  const list = document.querySelector("run-list");
  if (!(list instanceof RunList)) return undefined;
  const rows = list.groups.flatMap(({ matches }) => matches.map(({ row }) => row));
  const placed = placedRun();
  return placed !== undefined && list.has(placed) ? placed : (rows.find(({ turns }) => turns > 0) ?? rows[0])?.anchor;
}

export function placeRun(anchor: string): void {
  if (placedRun() !== anchor) shiftTo(placeWith(anchor));
}

// A link to a run may be followed from anywhere, and the run is drawn a moment later.
followPlace((isLink) => {
  if (!isLink || placedRun() === undefined) return;
  requestAnimationFrame(() => {
    const trace = document.getElementById(currentPlace().run);
    trace?.scrollIntoView({ block: "nearest" });
    trace?.querySelector<HTMLElement>(".timeline")?.focus({ preventScroll: true });
  });
});
