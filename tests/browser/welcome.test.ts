import { expect, test } from "./support/test.ts";

test("the first screen says what this is, and its first two things to try work", async ({ page, playground }) => {
  await playground.open();
  await expect(page.getByRole("region", { name: "Welcome" })).toContainText("Runthrough tests an LLM agent");
  await expect(playground.headline).toHaveText("1 passed, 0 failed");
  await playground.button("Change the amount").click();
  await expect(playground.editor).toBeFocused();
  await page.keyboard.type("50");
  await expect(playground.headline).toHaveText("0 passed, 1 failed");
  await playground.button("Step through the run").click();
  await expect(page.locator(".screen .entry.failed[aria-selected]")).toContainText("store");
});

test("the manual is served with the site, and its links lead to its pages", async ({ context, page, playground }) => {
  await playground.open();
  const [manual] = await Promise.all([
    context.waitForEvent("page"),
    page.getByRole("link", { name: "Manual" }).click(),
  ]);
  await expect(manual.getByRole("heading", { level: 1 })).toHaveText("Runthrough");
  const links = await manual
    .locator("a[href*='.html']")
    .evaluateAll((all) => all.map((link) => (link as HTMLAnchorElement).href));
  expect(links.length).toBeGreaterThan(20);
  for (const link of new Set(links)) expect((await page.request.get(link)).status(), link).toBe(200);
  await manual.getByRole("navigation").getByRole("link", { name: "Assertions" }).click();
  await expect(manual.locator("#state_is")).toBeAttached();
});

test("the example's graph, timeline and results do not wait for the engine", async ({ page, playground, site }) => {
  await page.route(`${site}run-worker.js`, () => undefined);
  await page.setViewportSize({ width: 1366, height: 768 });
  await page.goto(site);
  await expect(playground.headline).toHaveText("1 passed, 0 failed");
  for (const part of [".here .name", ".entry.user"]) await expect(page.locator(part).first()).toBeInViewport();
});

test("the first results do not wait for the analyses or the renderer of reports", async ({ playground, traffic }) => {
  await playground.open();
  await playground.settle();
  expect(traffic.requests.filter((url) => url.includes("runthrough-worker"))).toEqual([]);
});

test("every control of the toolbar fits a phone", async ({ page, playground }) => {
  await page.setViewportSize({ width: 340, height: 700 });
  await playground.open();
  await playground.menu("Open", "A new pack");
  await expect(playground.button("Discard")).toBeVisible();
  for (const control of await page.locator(".toolbar :is(select, .button):visible").all()) {
    await expect(control).toBeInViewport({ ratio: 1 });
  }
});
