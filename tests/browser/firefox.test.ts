// The main paths in Firefox. Playwright drives only a build of its own, so Puppeteer drives the system's.

import { launch } from "puppeteer-core";
import { shopLogs, shopSite } from "./support/logs.ts";
import { failing } from "./support/packs.ts";
import { linkFragment } from "./support/playground.ts";
import { findProgram } from "./support/programs.ts";
import { expect, test } from "./support/test.ts";
import { fileAddress, reportOf } from "./support/trace.ts";

test("Firefox runs, edits, saves, explores, follows a link, and shows a report and a site", async ({ site }) => {
  const browser = await launch({
    browser: "firefox",
    executablePath: process.env.FIREFOX ?? findProgram("firefox-esr", "firefox"),
  });
  try {
    const [page, errors] = [await browser.newPage(), [] as unknown[]];
    page.on("pageerror", (error) => errors.push(error));
    await page.setViewport({ width: 1440, height: 900 });
    const click = (label: string) => page.locator(`::-p-xpath(//button[normalize-space()="${label}"])`).click();
    const expectText = (selector: string, text: string) => {
      const shown = () =>
        page.$$eval(selector, (all) =>
          all
            .filter((one) => one.checkVisibility())
            .map((one) => one.textContent)
            .join(),
        );
      return expect.poll(shown, { timeout: 60_000 }).toContain(text);
    };

    await page.goto(site);
    await expectText(".summary-headline", "1 passed, 0 failed");
    await click("Change the amount");
    await page.waitForSelector(".cm-focused");
    await page.keyboard.type("50");
    await expectText(".summary-headline", "0 passed, 1 failed");
    await page.reload();
    await expectText(".cm-content", "amount: 50");
    await click("Step through");
    await click("Next write");
    await expectText(".detail.chosen", "/refunds/0");
    await click("Explore");
    await click("Start exploring");
    await expectText(".findings", "one refund at most");

    await page.goto(`${site}index.html${linkFragment(failing)}`);
    await expectText(".summary-headline", "1 passed, 1 failed");
    await page.goto(reportOf(shopLogs(700)));
    await page.type("[type=search]", "SORRY-696");
    await expectText(".choices", "All 1Failed 0");
    await page.click(".run-name");
    await expectText(".detail.chosen", "A-1696 leaks");
    await page.keyboard.press("ArrowDown");
    await expectText(".detail.chosen", 'tier: "gold"');

    await page.goto(`${fileAddress(shopSite(), "index.html")}#?old=1&new=5`);
    await expectText(".scenario", "failing since day 4");
    await expectText(".pair.first", "lookup_order");
    await page.click(".rule .chart a:last-child");
    await expectText(".group-head, .run", "look first");
    expect(errors).toEqual([]);
  } finally {
    await browser.close();
  }
});
