// `runthrough site`, from disk and under a path.

import { join } from "node:path";

import { shopSite } from "./support/logs.ts";
import { runNatively, runthrough, writePack } from "./support/native.ts";
import { marked, MARKUP } from "./support/packs.ts";
import { expect, test } from "./support/test.ts";
import { fileAddress, traceOf } from "./support/trace.ts";

test("a site says since when, what flips, what changed, and leads to the call", async ({ page, site }) => {
  const folder = shopSite();
  await page.route(`${site}history/**`, (route) =>
    route.fulfill({ path: join(folder, route.request().url().slice(`${site}history/`.length)) }),
  );
  for (const address of [fileAddress(folder, "index.html"), `${site}history/index.html`]) {
    await page.goto(address);
    await expect(page.locator(".trend .chart a")).toHaveCount(5);
    await expect(page.locator(".rule", { hasText: "look first" })).toContainText(/2 of 12 \(16.6%\).*since day 4/);
    await expect(page.locator(".rule", { hasText: "ask first" })).toContainText("last broken in day 4");
    await expect(page.locator(".scenario")).toHaveText([/jsonl:5 .*failing since day 4/, /jsonl:10 .*since day 4/]);
    await page.getByRole("radio", { name: "Flaky" }).check();
    await expect(page.locator(".scenario")).toHaveText([/jsonl:12 .*✓✕✓✕✓flaky: 4 flips.*first failed in day 2/]);

    await page.getByLabel("Old entry").selectOption({ label: "day 2" });
    await expect(page.getByRole("status")).toHaveText("3 differences; 9 unchanged.");
    await expect(page.locator(".differences .group-head")).toHaveText([/newly failing\s*2 tests/, /fixed\s*1 test/]);
    await expect(page).toHaveURL(/#\?old=2&new=5$/);
    await page.reload();
    await expect(page.locator(".pair.first")).toContainText("lookup_order");
    await page.locator(".pair a.call", { hasText: "refund" }).last().click();
    await expect(traceOf(page).chosen).toHaveText(/^call1✕refund.*look first$/);

    await page.keyboard.press("Escape");
    await page.getByRole("link", { name: "History" }).click();
    await page.getByRole("link", { name: "broken in 2 of 12 (16.6%)", exact: true }).click();
    await expect(page.locator(".run-name")).toHaveCount(2);
  }
});

test("markup stays text on a site", async ({ page }) => {
  const folder = test.info().outputPath("site");
  const files = marked();
  for (const pack of [{ ...files, "pack.yaml": files["pack.yaml"]?.replace(/"note": .*/, '"note": 1') ?? "" }, files]) {
    const results = join(runNatively(writePack(pack), "json"), "results.json");
    runthrough(
      "site",
      folder,
      results,
      "--label",
      MARKUP,
      "--commit",
      MARKUP,
      "--link",
      `https://ci.example/"${MARKUP}`,
    );
  }
  await page.goto(fileAddress(folder, "index.html"));
  await expect(page.locator(".scenario strong")).toHaveText(`scenario ${MARKUP}`);
  await expect(page.locator(".side-by-side")).toContainText(MARKUP);
  await expect(page.locator("img")).toHaveCount(0);
  await page.locator(".scenario .cells a").last().click();
  await expect(traceOf(page).name).toHaveText(`scenario ${MARKUP}`);
  await expect(page.locator("img")).toHaveCount(0);
});
