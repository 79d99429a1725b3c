// Takes the README's picture: `scripts/web build && npm run screenshot`.

import { expect, test } from "./support/test.ts";

test.use({ viewport: { width: 1440, height: 860 } });

test("the playground, showing a failure", async ({ page, playground }) => {
  await playground.open();
  await playground.button("Show a failure").click();
  await expect(playground.markedLine).toBeVisible();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: "docs/images/playground.png", animations: "disabled" });
});
