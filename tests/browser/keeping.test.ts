import { readFileSync } from "node:fs";
import { passing } from "./support/packs.ts";
import { linkFragment, Playground } from "./support/playground.ts";
import { expect, test, watch } from "./support/test.ts";

test("a share link opens the edited pack in a fresh browser", async ({ browser, page, playground, site, traffic }) => {
  await playground.openFiles(passing);
  await playground.retype("state_is: review", "- state_is: closed # café ☕");
  await playground.button("Share").click();
  const link = await page.getByLabel("Share link").inputValue();

  const context = await browser.newContext();
  watch(context, traffic);
  const other = new Playground(await context.newPage(), site);
  await other.page.goto(link);
  await expect(other.headline).toHaveText("1 passed, 1 failed");
  await expect(other.editor).toContainText("café ☕");
  await context.close();
});

test("a link and saved work from the first release still open", async ({ page, playground }) => {
  await playground.open(readFileSync("web/files/tests/share-link-1.txt", "utf8").trim());
  await expect(playground.headline).toHaveText("1 passed, 0 failed");

  await page.evaluate(
    (json) => {
      localStorage.setItem("runthrough.work.1798761600000-1", json);
      localStorage.setItem("runthrough.last-open", "work:1798761600000-1");
    },
    readFileSync("web/files/tests/saved-work-1.json", "utf8"),
  );
  await playground.open();
  await expect(page.locator(".run-name")).toHaveText(["ring"]);
});

test("edits survive a reload straight after typing", async ({ page, playground }) => {
  await playground.openFiles(passing);
  await playground.retype("state_is: review", "- state_is: intake");
  await playground.retype("state_is: intake", "- state_is: closed");
  await page.reload();
  await expect(playground.editor).toContainText("state_is: closed");
  await expect(playground.headline).toHaveText("1 passed, 1 failed");
});

test("opening an example or a link keeps the edits", async ({ page, playground, site }) => {
  await playground.open();
  await playground.button("Show a failure").click();
  await playground.retype("name: broken-kettle", "name: mine");
  await playground.button("Show a failure").click();
  await expect(playground.notice).toContainText("Your edits are kept");
  await expect(playground.editor).toContainText("name: broken-kettle");
  await page.goto(site + linkFragment(passing));
  await expect(playground.headline).toHaveText("2 passed, 0 failed");

  const saved = await playground.picker.locator("optgroup[label='Your work'] option").getAttribute("value");
  await playground.picker.selectOption(saved);
  await expect(playground.editor).toContainText("name: mine");
  await playground.button("Discard").click();
  await expect(playground.editor).toContainText("name: broken-kettle");
  await playground.button("Undo").click();
  await expect(playground.editor).toContainText("name: mine");
});

test("two tabs that edit the same work both keep theirs", async ({ context, playground, site }) => {
  await playground.openFiles(passing);
  await playground.retype("name: broken-kettle", "name: start");
  const second = new Playground(await context.newPage(), site);
  await second.open();
  await second.retype("name: start", "name: second");
  await second.page.reload();
  await playground.retype("name: start", "name: first");
  for (const [tab, name] of [
    [playground, "name: first"],
    [second, "name: second"],
  ] as const) {
    await tab.page.reload();
    await expect(tab.editor).toContainText(name);
  }
});

test("edits that cannot be saved say so, and are not dropped unasked", async ({ page, playground }) => {
  await playground.openFiles({ ...passing, "data/large.txt": "x".repeat(6_000_000) });
  await playground.retype("name: broken-kettle", "name: mine");
  await expect(page.getByRole("alert")).toContainText("storage is full");
  const question = page.waitForEvent("dialog").then((dialog) => dialog.dismiss());
  await playground.button("Show a failure").click();
  await question;
  await expect(playground.editor).toContainText("name: mine");
});

test("a double click on Discard can be undone", async ({ page, playground }) => {
  await playground.openFiles(passing);
  await playground.editor.press("Control+Home");
  await page.keyboard.insertText("# mine\n");
  await playground.button("Discard").hover();
  for (const clickCount of [1, 2]) {
    await page.mouse.down({ clickCount });
    await page.mouse.up({ clickCount });
    await expect(playground.notice).toContainText("Discarded");
  }
  await playground.settle();
  await playground.button("Undo").click();
  await expect(playground.editor).toContainText("# mine");
});
