// The main paths in Firefox. Playwright drives only a build of its own, so Puppeteer drives the system's.

import { join } from "node:path";
import { launch } from "puppeteer-core";
import { runNatively, writePack } from "./support/native.ts";
import { failing } from "./support/packs.ts";
import { linkFragment } from "./support/playground.ts";
import { findProgram } from "./support/programs.ts";
import { expect, test } from "./support/test.ts";

test("Firefox runs, edits, saves, explores, follows a link and shows a report", async ({ site }) => {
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
    await click("Next store change");
    await expectText(".moment-event", "/refunds/0");
    await click("Explore");
    await click("Start exploring");
    await expectText(".findings", "one refund at most");

    await page.goto(`${site}index.html${linkFragment(failing)}`);
    await expectText(".summary-headline", "1 passed, 1 failed");
    await page.goto(`file://${join(runNatively(writePack(failing)), "report.html")}`);
    await page.type("[type=search]", "question about");
    await expectText(".run-name", "order-found");
    expect(errors).toEqual([]);
  } finally {
    await browser.close();
  }
});
