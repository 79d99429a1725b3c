import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Page } from "@playwright/test";
import { runJudgedTrials } from "./support/judged.ts";
import { runNatively, runthrough, writePack } from "./support/native.ts";
import { edited, failing, marked, MARKUP, SCENARIO, sprawling } from "./support/packs.ts";
import type { Files } from "./support/playground.ts";
import { expect, test } from "./support/test.ts";
import { inBothViews, reportOf, traceOf } from "./support/trace.ts";

const PASSING_RUN = "#run-forgotten-refund/order-found/scripted/scripted/1";

const resultsOf = (files: Files) => join(runNatively(writePack(files)), "results.json");

test("?report= shows a results file, and does not load the engine", async ({ page, playground, site, traffic }) => {
  await page.route(`${site}ci/results.json`, (route) => route.fulfill({ path: resultsOf(failing) }));
  await page.goto(`${site}?report=ci/results.json${PASSING_RUN}`);
  await expect(page.getByText("That is the kettle.").first()).toBeVisible();
  await page.getByRole("link", { name: "Runs" }).click();
  await expect(playground.headline).toHaveText("1 passed, 1 failed");
  expect(traffic.requests.filter((url) => /worker|runner/.test(url.split("?")[0] ?? ""))).toEqual([]);
  expect(page.workers()).toEqual([]);

  await playground.button("Go to the playground").click();
  await expect(playground.headline).toHaveText(/ 0 failed/);
  // The example's results come before the engine does.
  await expect.poll(() => page.workers().length).toBe(1);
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
  await expect(page.locator(".run.failed")).toContainText("Turn 2: store did not hold");
  await page.getByRole("searchbox").fill("QUESTION about");
  await expect(shown).toHaveText(["order-found"]);
  expect(traffic.requests).toEqual([report]);
});

test("both searches find expected values, and say when a filter leaves nothing", async ({ playground }) => {
  const out = runNatively(writePack(edited(failing, SCENARIO, "on its way\n", "zeppelin\n")));
  await inBothViews(playground, out, async (page) => {
    await page.getByRole("searchbox").fill("zeppelin");
    await expect(page.locator(".run-name:visible")).toHaveText(["broken-kettle"]);
    await expect(page.getByText("No run matches.")).toBeHidden();
    await page.getByRole("radio", { name: "Passed" }).check();
    await expect(page.getByText("No run matches.")).toBeVisible();
  });
});

test("a replay is told from a scripted run", async ({ playground }) => {
  await inBothViews(playground, runNatively("tests/stored/recording-1"), async (page) => {
    await expect(page.locator(".summary.passed")).toContainText("1 replayed");
    await expect(page.locator(".run").first()).toContainText("replayed");
  });
});

test("a judged run shows the judge's reason, and failed trials within the rate are green", async ({ playground }) => {
  await inBothViews(playground, await runJudgedTrials(), async (page) => {
    await expect(page.locator(".summary.passed")).toContainText("1 failed trial within the pass rate");
    await expect(page.getByText("2 of 3; 60% needed")).toBeVisible();
    await page.locator(".run.failed", { hasText: "within the pass rate" }).getByRole("link").click();
    await expect(traceOf(page).detail).toContainText("It names no day.");
  });
});

test("merged shards are one report, and a shard says that it is a part", async ({ page, playground }) => {
  const [pack, merged] = [writePack(sprawling(6, 8)), test.info().outputPath("merged")];
  const parts = [1, 2].map((index) => {
    const out = test.info().outputPath(`shard-${index}`);
    runthrough("run", pack, "--shard", `${index}/2`, "--formats", "json,html", "--out", out);
    return out;
  });
  await page.goto(pathToFileURL(join(parts[0] ?? "", "report.html")).href);
  await expect(page.locator(".summary")).toContainText("shard 1 of 2");
  const results = parts.map((out) => join(out, "results.json"));
  expect(runthrough("merge", ...results, "--formats", "json,html", "--out", merged, "--min-coverage", "100")).toBe(1);
  await inBothViews(playground, merged, async () => {
    await expect(page.locator(".summary.failed")).toContainText(/8 passed, 0 failed; but .*coverage/);
    await expect(page.locator(".summary")).not.toContainText("shard");
  });
});

test.describe("with scripts off", () => {
  test.use({ javaScriptEnabled: false });

  test("report.html is read and linked into", async ({ page }) => {
    await page.goto(reportOf(failing) + PASSING_RUN);
    await expect(page.locator(":target .bubble", { hasText: "That is the kettle." })).toBeVisible();
    await expect(page.locator(".trace h2")).toHaveText(["broken-kettle", "order-found"]);
    await expect(page.locator(".trace.failed .event.failed")).toContainText(/expected.*actual/s);
  });
});

async function expectMarkupAsText(page: Page): Promise<void> {
  await expect(page.locator(".run-name")).toHaveText(`scenario ${MARKUP}`);
  await page.locator(".run-name").click();
  const { lines, detail, store } = traceOf(page);
  await lines.first().click();
  await expect(detail.locator(".bubble")).toHaveText(MARKUP);
  await expect(store).toHaveText(`note: "${MARKUP}"`);
  for (const line of await lines.all()) await line.click();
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
