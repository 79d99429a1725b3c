// A reviewer's way through many runs.

import { shopLogs } from "./support/logs.ts";
import { runNatively, writePack } from "./support/native.ts";
import { expect, test } from "./support/test.ts";
import { inBothViews, reportOf, traceOf } from "./support/trace.ts";

const log = (line: number) => `production/logs/monday.jsonl:${line}`;

test("200 logs: what broke, how often, and a link to the very call", async ({ playground }) => {
  await inBothViews(playground, runNatively(writePack(shopLogs(200))), async (page, address) => {
    const [names, trace] = [page.locator(".run-name:visible"), traceOf(page)];
    await expect(page.locator(".rule.failed")).toHaveText([
      /look first.*28 of 200.*30 breaches/,
      /ask first.*20 of 200.*32 breaches/,
      /one refund an order.*13 of 200.*26 breaches/,
    ]);
    await expect(page.locator(".group-head h3")).toHaveText([
      "look first",
      "ask first",
      "one refund an order",
      "No fault",
    ]);

    await page.getByRole("link", { name: "26 breaches" }).click();
    await expect(names).toHaveText(Array.from({ length: 13 }, (_, index) => log(15 * (index + 1))));
    await page
      .locator(".run", { hasText: log(195) })
      .getByRole("link", { name: "call 4" })
      .click();
    await expect(trace.chosen).toContainText(/^call4.*one refund an order 2\/2$/);
    await expect(page.locator("run-pager")).toContainText("13 of 13");

    const link = page.url();
    await page.keyboard.press("[");
    await expect(trace.name).toHaveText(log(180));
    await expect(trace.detail).toContainText(/breach 1 of 2\s*one refund an order/);
    await page.keyboard.press("Escape");
    await expect(names).toHaveCount(13);
    await page.goBack();
    await expect(trace.name).toHaveText(log(180));

    await page.goto("about:blank");
    await page.goto(link);
    await expect(trace.detail).toContainText(/breach 2 of 2.*order: "A-1195"/s);

    // A filter that hides the run does not stop a link to it.
    await page.goto(`${address}#?verdict=passed`);
    await page.getByRole("link", { name: "Open one" }).first().click();
    await expect(trace.name).toHaveText(log(7));
    await page.goto(`${address}#run-gone`);
    await expect(page.getByRole("alert")).toContainText("no such run");
  });
});

test("filters, groups and orders combine, and outlive a reload", async ({ page }) => {
  await page.goto(reportOf(shopLogs(200)));
  const names = page.locator(".run-name");
  await page.getByLabel("Filter by tool").selectOption("send_coupon");
  await page.getByLabel("Filter by tag").selectOption("nightly");
  await page.getByRole("radio", { name: "Failed" }).check();
  await page.getByLabel("Group", { exact: true }).selectOption("tool");
  await page.getByLabel("Sort", { exact: true }).selectOption("faults");
  await page.getByRole("searchbox").fill("let me THINK");
  await expect(page).toHaveURL(/THINK/);
  await page.reload();
  await expect(page.locator(".group-head h3")).toHaveText(["refund"]);
  await expect(names).toHaveText([60, 120, 180, 140, 20, 40, 80, 100, 160, 200].map(log));
  await page.getByRole("link", { name: "Clear filters" }).click();
  await expect(page.getByRole("radio", { name: "All 200" })).toBeChecked();
});

test("the runs of a large report are packed, and are listed, searched and opened all the same", async ({ page }) => {
  await page.goto(reportOf(shopLogs(700)));
  await expect(page.locator("script[type='application/zlib']").first()).toBeAttached();
  expect(await page.locator(".run").count()).toBeLessThan(200);
  await page.locator(".part").last().scrollIntoViewIfNeeded();
  await expect(page.locator(".run-name").last()).toHaveText(log(699));
  for (const markup of ["bubble", "timeline"]) {
    await page.getByRole("searchbox").fill(markup);
    await expect(page.getByText("No run matches.")).toBeVisible();
  }
  await page.getByRole("searchbox").fill("SORRY-696");
  await expect(page.locator(".run-name")).toHaveText([log(696)]);
  await page.locator(".run-name").click();
  await expect(traceOf(page).detail).toContainText("order A-1696 leaks");
});
