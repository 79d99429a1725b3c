// The parts of a run's screen, wherever it is shown.

import { join } from "node:path";
import { pathToFileURL } from "node:url";

import type { Page } from "@playwright/test";

import { runNatively, writePack } from "./native.ts";
import type { Files, Playground } from "./playground.ts";

export const traceOf = (page: Page) => ({
  name: page.locator(".trace:visible h2"),
  lines: page.locator(".trace:visible .entry"),
  chosen: page.locator(".trace:visible .entry[aria-selected]"),
  detail: page.locator(".detail.chosen:visible"),
  state: page.locator(".trace:visible .here[data-state] .name"),
  store: page.locator(".store-view:visible"),
});

export const fileAddress = (...path: string[]) => pathToFileURL(join(...path)).href;
export const reportOf = (files: Files) => fileAddress(runNatively(writePack(files)), "report.html");

/** Checks report.html, and the viewer on the results.json beside it. `check` is given the address of each. */
export async function inBothViews(
  { page, site }: Playground,
  out: string,
  check: (page: Page, address: string) => Promise<void>,
): Promise<void> {
  await page.route(`${site}ci.json`, (route) => route.fulfill({ path: join(out, "results.json") }));
  for (const address of [fileAddress(out, "report.html"), `${site}?report=ci.json`]) {
    await page.goto(address);
    await check(page, address);
  }
}
