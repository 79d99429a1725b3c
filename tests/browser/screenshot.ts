// Takes the manual's pictures: `scripts/web build && npm run screenshot`.

import { readFolder } from "../../web/app/read-folder.ts";
import { edited } from "./support/packs.ts";
import { expect, test } from "./support/test.ts";
import { reportOf, traceOf } from "./support/trace.ts";

test.use({ viewport: { width: 1366, height: 768 } });

test("the playground, showing a failure", async ({ page, playground }) => {
  await playground.open();
  await playground.button("Show a failure").click();
  await expect(playground.markedLine).toBeVisible();
  await playground.button("Step through").click();
  await playground.settle();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: "docs/images/playground.png", animations: "disabled" });
});

test("a report, on the call that broke a rule", async ({ page }) => {
  const rule = "invariants:\n  - {name: one request a case, tool: request_return, at_most: 1}\n";
  await page.goto(reportOf(edited(readFolder("packs/returns-desk"), "pack.yaml", "invariants:\n", rule)));
  await page.locator(".run.failed").getByRole("link", { name: "full-case" }).click();
  await expect(traceOf(page).detail).toContainText("breach");
  await page.mouse.move(0, 0);
  await page.screenshot({ path: "docs/images/report.png", animations: "disabled" });
});
