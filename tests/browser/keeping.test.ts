import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runNatively, writePack } from "./support/native.ts";
import { failing, inFolder, passing, SCENARIO } from "./support/packs.ts";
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
  expect(await page.evaluate(() => localStorage.getItem("runthrough.work.1798761600000-1"))).toBeNull();
  await page.reload();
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

  const saved = await playground.savedCopies.getAttribute("value");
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
  await playground.openFiles(passing);
  await page.evaluate(() => {
    IDBObjectStore.prototype.put = () => {
      throw new DOMException("full", "QuotaExceededError");
    };
  });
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

test("a file dropped on the editor is opened, and not pasted", async ({ page, playground }) => {
  await playground.openFiles(passing);
  await playground.retype("name: broken-kettle", "name: mine");
  const [before, overEditor] = [await playground.editor.innerText(), { x: 500, y: 300 }];
  await playground.drop(join(runNatively(writePack(failing)), "results.json"), overEditor);
  await expect(playground.headline).toHaveText("1 passed, 1 failed");
  await playground.button("Go to the playground").click();
  await playground.drop(join(writePack({ "pack.yaml": "dropped: true" }, "other"), "pack.yaml"), overEditor);
  await expect(playground.editor).toContainText("dropped: true");
  await expect(playground.file(SCENARIO)).toHaveCount(0);
  await playground.picker.selectOption(
    await playground.savedCopies.filter({ hasText: "shared" }).getAttribute("value"),
  );
  await expect(page.locator(".run-name")).toHaveText(["mine", "order-found"]);
  expect(await playground.editor.innerText()).toBe(before);
});

test("Discard in one tab keeps what another tab has added", async ({ context, playground, site }) => {
  await playground.openFiles(passing);
  await playground.retype("name: broken-kettle", "name: start");
  await expect(playground.savedCopies).toHaveCount(1);
  const second = new Playground(await context.newPage(), site);
  await second.open();
  await second.nameFile("New", "scenarios/hello.yaml");
  await expect(playground.savedCopies).toContainText(["hello.yaml"]);
  await playground.button("Discard").click();
  await expect(playground.notice).toContainText("Another tab has changed this copy");
  await second.page.reload();
  await expect(second.headline).toHaveText("3 passed, 0 failed");
});

test("every deleted file can be brought back, whatever came after", async ({ page, playground }) => {
  await playground.openFiles(passing);
  for (const file of [SCENARIO, "scenarios/order-found.yaml"]) {
    await playground.file(file).click();
    await playground.button("Delete").click();
  }
  await playground.button("Share").click();
  await expect(page.getByLabel("Share link")).toBeVisible();
  await playground.button("Bring back").last().click();
  await expect(page.locator(".run-name")).toHaveText(["broken-kettle"]);
  await playground.button("Bring back").click();
  await expect(playground.headline).toHaveText("2 passed, 0 failed");
});

test("a file does not inherit the undo history of one that had its name", async ({ page, playground }) => {
  await playground.openFiles(passing);
  await playground.retype("name: broken-kettle", "name: first");
  await playground.nameFile("Rename", "scenarios/c.yaml");
  await playground.file("scenarios/order-found.yaml").click();
  await playground.nameFile("Rename", SCENARIO);
  await playground.editor.press("Control+z");
  await playground.settle();
  await expect(page.locator(".run-name")).toHaveText(["first", "order-found"]);
});

test("a file that is deleted cannot be renamed into an empty one", async ({ page, playground }) => {
  await playground.openFiles(passing);
  await playground.button("Rename").click();
  await page.getByLabel("File path").fill("scenarios/ghost.yaml");
  await playground.button("Delete").click();
  await expect(playground.button("Save")).toHaveCount(0);
  await expect(playground.headline).toHaveText("1 passed, 0 failed");
});

test("a share link holds the chosen suite, and is withdrawn after an edit", async ({ page, playground }) => {
  await playground.openFiles({ ...inFolder("a", passing), ...inFolder("b", failing) });
  await page.getByRole("combobox", { name: "Suite" }).selectOption("b/pack.yaml");
  await playground.button("Share").click();
  const link = await page.getByLabel("Share link").inputValue();
  await playground.retype("name: broken-kettle", "name: later");
  await expect(page.getByLabel("Share link")).toHaveCount(0);
  await page.goto("about:blank");
  await page.goto(link);
  await expect(playground.headline).toHaveText("1 passed, 1 failed");
});

test("a new pack is named, and its copies can be told apart", async ({ page, playground }) => {
  await playground.open();
  await playground.menu("Open", "A new pack");
  await expect(page.locator(".run.passed .run-name")).toHaveText(["order-status"]);
  page.once("dialog", (dialog) => void dialog.accept("parcels"));
  await playground.button("Name…").click();
  await playground.menu("Open", "A new pack");
  await expect(playground.savedCopies).toHaveText([/^my-pack \(.*\d:\d\d\)/, /^parcels \(/]);
});

test("a pack that is too large for local storage is saved", async ({ page, playground }) => {
  await playground.openFiles({ ...passing, "data/large.txt": "x".repeat(12_000_000) });
  await playground.retype("name: broken-kettle", "name: mine");
  await expect(playground.savedCopies).toHaveCount(1);
  await page.reload();
  await expect(playground.editor).toContainText("name: mine");
  await expect(playground.file("data/large.txt")).toBeVisible();
});
