// One run on one screen.

import { readFolder } from "../../web/app/read-folder.ts";
import { runNatively, runthrough, writePack } from "./support/native.ts";
import { edited, failing, passing, SCENARIO, sprawling } from "./support/packs.ts";
import { expect, test } from "./support/test.ts";
import { fileAddress, inBothViews, reportOf, traceOf } from "./support/trace.ts";

const KETTLE = "#run-forgotten-refund/broken-kettle/scripted/scripted/1";

test.use({ viewport: { width: 1366, height: 768 } });

test("a run opens on its first fault, as a diff, and all of it fits the screen", async ({ playground }) => {
  await inBothViews(playground, runNatively(writePack(failing)), async (page) => {
    const { chosen, detail, lines } = traceOf(page);
    await page.getByRole("link", { name: "broken-kettle" }).click();
    await expect(chosen).toContainText("store.refunds = []");
    await expect(detail).toContainText(/broken-kettle.yaml:\d+.*expected.*actual/s);
    await expect(detail.locator(".diff .removed")).toHaveText('-   {"amount":42,"order":"K7"}');
    await expect(lines.filter({ hasText: "Found" })).toHaveText(/^move1Foundintake → review$/);
    for (const pane of await page.locator(".pane").all()) await expect(pane).toBeInViewport({ ratio: 1 });
    await expect(page.locator(".pane")).toHaveCount(4);
  });
});

test("arrow keys move the graph, the store, the request and the address", async ({ playground }) => {
  await inBothViews(playground, runNatively(writePack(passing)), async (page) => {
    const { chosen, detail, state, store } = traceOf(page);
    await page.getByRole("link", { name: "broken-kettle" }).click();
    await expect(page.getByRole("listbox", { name: "Timeline" })).toBeFocused();
    await expect(state).toHaveText("intake");
    await page.keyboard.press("ArrowDown");
    await expect(detail).toContainText(
      /id: "K7".*paid: 42.*state_is.*Find the customer's order.*observed.*kettle.yaml:5/s,
    );
    await page.keyboard.press("ArrowDown");
    await expect(state).toHaveText("review");
    await page.keyboard.press("ArrowDown");
    await expect(detail.locator(".request .added")).toHaveText(["+ tool issue_refund", /Refunds so far - 0/]);

    await page.keyboard.press("w");
    await expect(detail.locator(".event.store .added")).toContainText("/refunds/0");
    await expect(store.locator(".changed")).toContainText("amount: 42");
    await expect(page).toHaveURL(new RegExp(`${KETTLE}\\?event=13$`));
    await page.reload();
    await expect(chosen).toContainText("issue_refund");
    await page.getByRole("listbox").press("ArrowUp");
    await expect(store).toHaveText("refunds: []");
    await page.keyboard.press("End");
    await expect(state).toHaveText("closed");
  });
});

test("in the playground the editor goes along", async ({ page, playground }) => {
  await playground.openFiles(passing);
  await playground.button("Step through").click();
  const [{ lines }, cursor] = [traceOf(page), page.locator(".cm-activeLine")];
  await lines.filter({ hasText: "Yes, please." }).click();
  await expect(cursor).toContainText("user: Yes, please.");
  await lines.filter({ hasText: "review → closed" }).click();
  await expect(cursor).toContainText("Refunded: closed");
  await expect(page.getByRole("listbox", { name: "Timeline" })).toBeFocused();
  for (const pane of await page.locator(".pane").all()) await expect(pane).toBeInViewport({ ratio: 1 });
});

test("JSON folds, keeps a long number whole, and a store file is rebuilt", async ({ page }) => {
  const lines = JSON.stringify(Array.from({ length: 150 }, (_, index) => ({ sku: `S-${index}` })));
  let files = edited(passing, "pack.yaml", "paid: 42}", `paid: 42, id: 9007199254740993, lines: ${lines}}`);
  files = {
    ...edited(files, "pack.yaml", "store: {refunds: []}", "store_files: {refunds: paid.json}"),
    "paid.json": "[7]",
  };
  await page.goto(`${reportOf(edited(files, SCENARIO, "{refunds: [{", "{refunds: [7, {"))}${KETTLE}?event=3`);
  const { detail, store } = traceOf(page);
  await expect(detail).toContainText("id: 9007199254740993");
  await expect(detail).not.toContainText("S-99");
  await detail.locator("summary", { hasText: "lines" }).click();
  await detail.getByRole("button", { name: "Show more of the other 50" }).click();
  await expect(detail).toContainText("S-149");
  await page.getByRole("button", { name: "Next write" }).click();
  await expect(store).toContainText(/0: 7.*amount: 42/s);
});

test("a large graph keeps the current state in view", async ({ page }) => {
  await page.goto(reportOf(sprawling(30, 1)));
  await page.locator(".run-name").click();
  const { state } = traceOf(page);
  await expect(state).toBeInViewport({ ratio: 1 });
  await page.keyboard.press("End");
  await expect(state).toHaveText("stage_4");
  await expect(state).toBeInViewport({ ratio: 1 });
});

test("explore.html has its own title, and a witness opens on the call that broke the rule", async ({ page }) => {
  const out = test.info().outputPath("out");
  runthrough("explore", writePack(readFolder("web/app/examples/first-steps")), "--formats", "html", "--out", out);
  await page.goto(fileAddress(out, "explore.html"));
  await expect(page).toHaveTitle(/^Exploration: 1 finding/);
  await expect(page.locator(".summary.failed")).toContainText("1 finding");
  await page.getByRole("link", { name: "Open the witness" }).click();
  await expect(traceOf(page).chosen).toHaveText(/^call3✕issue_refund.*one refund at most$/);
});
