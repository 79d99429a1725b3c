import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Page } from "@playwright/test";
import { runNatively, writePack } from "./support/native.ts";
import { failing, marked, MARKUP, sprawling } from "./support/packs.ts";
import type { Files } from "./support/playground.ts";
import { expect, test } from "./support/test.ts";

const PASSING_RUN = "#run-forgotten-refund/order-found/scripted/scripted/1";
const reportOf = (files: Files) => pathToFileURL(join(runNatively(writePack(files)), "report.html")).href;
const resultsOf = (files: Files) => join(runNatively(writePack(files)), "results.json");

test("?report= shows a results file, and does not load the engine", async ({ page, playground, site, traffic }) => {
  await page.route(`${site}ci/results.json`, (route) => route.fulfill({ path: resultsOf(failing) }));
  await playground.open(`?report=ci/results.json${PASSING_RUN}`);
  await expect(playground.headline).toHaveText("1 passed, 1 failed");
  await expect(page.getByText("That is the kettle.")).toBeVisible();
  await playground.button("Step").click();
  await expect(page.locator(".moment .name.current")).toHaveText("intake");
  expect(traffic.requests.filter((url) => url.split("?")[0]?.includes("worker"))).toEqual([]);
  expect(page.workers()).toEqual([]);

  await playground.button("Go to the playground").click();
  await expect(playground.headline).toHaveText(/ 0 failed/);
  expect(page.workers()).toHaveLength(1);
});

test("a dropped results.json opens in the viewer, and the pack is still there after", async ({ playground }) => {
  await playground.open();
  await playground.drop(resultsOf(failing));
  await expect(playground.headline).toHaveText("1 passed, 1 failed");
  await expect(playground.editor).toBeHidden();
  await playground.button("Go to the playground").click();
  await expect(playground.headline).toHaveText(/ 0 failed/);
});

test("report.html opens from disk, makes no request, and is searched", async ({ page, traffic }) => {
  const report = reportOf(failing);
  await page.goto(report);
  const shown = page.locator(".run-name:visible");
  await expect(shown).toHaveText(["broken-kettle", "order-found"]);
  await expect(page.locator(".first-fault")).toContainText(/broken-kettle.yaml:\d+.*expected.*actual/s);
  await page.getByRole("searchbox").fill("QUESTION about");
  await expect(shown).toHaveText(["order-found"]);
  expect(traffic.requests).toEqual([report]);
});

test("a large report draws a run when it is opened, and searches those that are not", async ({ page }) => {
  await page.goto(reportOf(sprawling(6, 101)));
  await expect(page.locator(".graph")).toHaveCount(1);
  await page.locator(".run > summary").first().click();
  await expect(page.locator(".run[open] .steps")).toHaveText(["1", "2", "3", "4"]);
  await page.getByRole("searchbox").fill("conversation 77.");
  await expect(page.locator(".run-name:visible")).toHaveText(["walk-77"]);
  for (const markupOrGraph of ["bubble", "stage_5"]) {
    await page.getByRole("searchbox").fill(markupOrGraph);
    await expect(page.getByText("No run matches.")).toBeVisible();
  }
});

test("a large graph starts on the state in which the run ended", async ({ page, playground }) => {
  await page.setViewportSize({ width: 390, height: 800 });
  for (const open of [() => playground.openFiles(sprawling(30, 1)), () => page.goto(reportOf(sprawling(30, 1)))]) {
    await open();
    await page.locator(".run .figure").evaluate((frame) => {
      frame.scrollIntoView();
    });
    await expect(page.locator(".run .state.current")).toBeInViewport({ ratio: 1 });
  }
});

test.describe("with scripts off", () => {
  test.use({ javaScriptEnabled: false });

  test("report.html is read, filtered and linked into", async ({ page }) => {
    await page.goto(reportOf(failing) + PASSING_RUN);
    await expect(page.getByText("That is the kettle.")).toBeVisible();
    await page.getByRole("radio", { name: "Failed" }).check();
    await expect(page.locator(".run-name:visible")).toHaveText(["broken-kettle"]);
    await page.getByRole("link", { name: "As rendered in intake" }).click();
    await expect(page.locator(":target")).toHaveText("Find the customer's order.");
    await expect(page.locator(":target")).toBeVisible();
  });

  test("a large report is whole", async ({ page }) => {
    await page.goto(reportOf(sprawling(6, 101)));
    await page.locator(".run > summary").first().click();
    await expect(page.locator(".run[open] .graph")).toBeVisible();
    await expect(page.locator(".run[open] .bubble").last()).toBeVisible();
  });
});

async function expectMarkupAsText(page: Page): Promise<void> {
  await expect(page.locator(".run-name")).toHaveText(`scenario ${MARKUP}`);
  await expect(page.locator(".event.user .bubble").first()).toHaveText(MARKUP);
  await expect(page.locator("img[src=x]")).toHaveCount(0);
}

test("markup stays text in the playground", async ({ page, playground }) => {
  await playground.openFiles(marked());
  for (const tab of ["Step", "Author", "Coverage", "Compare", "Results"]) await playground.button(tab).click();
  await expect(playground.markedLine).toHaveAttribute("data-message", /<img src=x/);
  await expectMarkupAsText(page);
});

test("markup stays text in report.html, JUnit and Markdown", async ({ page }) => {
  const out = runNatively(writePack(marked()), "html,junit,markdown");
  await page.goto(pathToFileURL(join(out, "report.html")).href);
  await expectMarkupAsText(page);
  await expect(page).toHaveTitle(/<\/script><img/);

  const junit = await page.evaluate(
    (xml) => {
      const parsed = new DOMParser().parseFromString(xml, "text/xml");
      return [
        parsed.querySelectorAll("img, parsererror").length,
        parsed.querySelector("testcase")?.getAttribute("name"),
      ];
    },
    readFileSync(join(out, "junit.xml"), "utf8"),
  );
  expect(junit).toEqual([0, expect.stringContaining(MARKUP)]);

  const { marked: markdown } = await import("marked");
  const rendered = await markdown.parse(readFileSync(join(out, "results.md"), "utf8"));
  expect(rendered).toContain("&lt;img src=x");
  expect(rendered).not.toMatch(/<img|<\/script/);
});
