import { AxeBuilder } from "@axe-core/playwright";
import type { Locator, Page } from "@playwright/test";
import { shopLogs, shopSite } from "./support/logs.ts";
import { failing, passing } from "./support/packs.ts";
import { expect, test } from "./support/test.ts";
import { fileAddress, reportOf, traceOf } from "./support/trace.ts";

// A site forbids the request by which axe-core would preload its style sheet.
async function expectAccessible(page: Page): Promise<void> {
  const { violations } = await new AxeBuilder({ page }).options({ preload: false }).analyze();
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect(serious.map(({ id, nodes }) => [id, nodes.map(({ html }) => html)])).toEqual([]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth)).toBeLessThanOrEqual(0);
}

const looks = [
  { colorScheme: "light", viewport: { width: 1440, height: 900 } },
  { colorScheme: "dark", viewport: { width: 1440, height: 900 } },
  { colorScheme: "light", viewport: { width: 375, height: 740 } },
] as const;

for (const look of looks) {
  test.describe(`${look.colorScheme}, ${look.viewport.width} px`, () => {
    test.use(look);

    test("every view of the playground passes axe-core and fits the width", async ({ page, playground }) => {
      await playground.openFiles(passing);
      await playground.button("Mutants").click();
      await playground.button("Run the mutants").click();
      await expect(page.getByText("Mutation score")).toBeVisible();
      await expectAccessible(page);

      await page.goto("about:blank");
      await playground.openFiles(failing);
      for (const tab of ["Step", "Author", "Coverage", "Compare", "Results"]) {
        await playground.button(tab).click();
        await expectAccessible(page);
      }
      await traceOf(page).detail.getByRole("button").click();
      await playground.button("Share").click();
      await expect(playground.notice).toBeVisible();
      await expectAccessible(page);
    });

    test("a report, a run and a site pass axe-core and fit the width", async ({ page }) => {
      await page.goto(reportOf(shopLogs(30)));
      await expectAccessible(page);
      await page.getByRole("link", { name: "Open one" }).last().click();
      await expectAccessible(page);
      await page.goto(fileAddress(shopSite(), "index.html"));
      await expect(page.locator(".side-by-side")).toBeVisible();
      await expectAccessible(page);
    });
  });
}

test("a failure is found, fixed and stepped through by keyboard alone", async ({ page, playground }) => {
  const tabTo = async (target: Locator, key = "Tab") => {
    while (!(await target.evaluate((element) => element === document.activeElement))) await page.keyboard.press(key);
  };
  const press = async (target: Locator, key?: string) => {
    await tabTo(target, key);
    await page.keyboard.press("Enter");
  };
  await playground.open();
  await press(playground.button("Show a failure"));
  await expect(playground.headline).toHaveText("1 passed, 1 failed");
  await press(traceOf(page).detail.getByRole("button"));
  await expect(playground.editor).toBeFocused();
  await page.keyboard.press("Control+Shift+K");
  await expect(playground.headline).toHaveText("2 passed, 0 failed");

  await press(playground.button("Step through"));
  await tabTo(page.getByRole("listbox", { name: "Timeline" }));
  await page.keyboard.press("ArrowRight");
  await expect(traceOf(page).detail).toContainText("Yes, please.");
  await press(page.locator(".menu > summary", { hasText: "Download" }), "Shift+Tab");
  await expect(playground.button("results.json")).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(playground.button("results.json")).toBeHidden();
});
