import { copied, failing, inFolder, passing, SCENARIO } from "./support/packs.ts";
import { expect, test } from "./support/test.ts";

test("it opens on an example that has run, and every other example runs", async ({ page, playground }) => {
  await playground.open();
  await expect(playground.headline).toHaveText(/^[1-9]\d* passed, 0 failed/);
  await expect(page.locator(".trace .graph")).toBeVisible();
  await expect(page.locator(".entry.check.passed").first()).toBeVisible();

  await expect(playground.picker.locator("optgroup[label=Examples] option", { hasText: "orders" })).toBeAttached();
  for (const example of await playground.picker.locator("option").allTextContents()) {
    await playground.picker.selectOption(example);
    await expect(page.locator(`.run[data-run^="run-${example}/"]`).first()).toBeAttached();
    await expect(playground.headline).toHaveText(example === "forgotten-refund" ? /1 failed/ : / 0 failed/);
  }
});

test("one click shows a failure, and the fix that it names turns it green", async ({ page, playground }) => {
  await playground.open();
  await playground.button("Show a failure").click();
  await expect(playground.headline).toHaveText("1 passed, 1 failed");
  await expect(page.locator(".run").first()).toContainText("Turn 2: store did not hold");
  await playground.file("scripts/ledger.rhai").click();
  await playground.retype("// store.refunds.push", "store.refunds.push(refund);");
  await expect(playground.headline).toHaveText("2 passed, 0 failed");
});

test("an edit that fails is marked on its line, until it is fixed", async ({ page, playground }) => {
  await playground.openFiles(passing);
  await playground.retype("state_is: review", "- state_is: closed");
  await expect(playground.headline).toHaveText("1 passed, 1 failed");
  await expect(page.locator(".cm-line:has(.cm-lintRange-error)").first()).toContainText("state_is: closed");
  await expect(playground.markedLine).toHaveAttribute("data-message", /expected: closed\s+actual: review/);
  await expect(playground.file(SCENARIO).getByRole("img")).toBeVisible();

  await playground.retype("state_is: closed", "- state_is: review");
  await expect(playground.headline).toHaveText("2 passed, 0 failed");
  await expect(page.locator(".cm-lintRange-error")).toHaveCount(0);
});

test("a pack that does not load shows why on every tab, above its last results, dimmed", async ({
  page,
  playground,
}) => {
  await playground.openFiles(passing);
  await playground.retype("state_is: review", "- state_is: reveiw");
  await expect(playground.status).toContainText("The pack does not load, so nothing ran");
  await expect(page.locator(".diagnostics:visible")).toContainText(/reveiw.*review/s);
  await expect(page.locator(".cm-lintRange-error")).toHaveText("reveiw");
  await expect(page.locator(".stale .summary-headline")).toHaveText("2 passed, 0 failed");
  await playground.button("Coverage").click();
  await expect(playground.status).toContainText("reveiw");
});

test("clicking a result goes to its line", async ({ page, playground }) => {
  await playground.openFiles(failing);
  await playground.file("pack.yaml").click();
  await page.locator(".detail.chosen").getByRole("button", { name: SCENARIO }).click();
  await expect(page.locator(".cm-activeLine")).toContainText("store: {refunds:");
  await expect(playground.editor).toBeFocused();
});

test("keys, assertion types, states, events and tools are completed", async ({ page, playground }) => {
  await playground.openFiles(passing);
  const cases = [
    ["name: broken-kettle", "desc", "description"],
    ["state_is: review", "- never_ent", "never_entered"],
    ["never_ent", "- state_is: esc", "escalated"],
    ["state_is: esc", "- transition: {to: closed, event: Dis", "Disputed"],
    ["transition: Found", "- transition: Wro", "WrongOrder"],
    ["call: {find_order", "- call: {iss", "issue_refund"],
    ["call: {iss", "- call: {issue_refund: {amo", "amount"],
  ] as const;
  for (const [line, typed, offered] of cases) {
    await playground.retype(line, typed);
    // The schemas come from the worker, a moment after the first results.
    await expect(async () => {
      await page.keyboard.press("Control+Space");
      await expect(page.locator(".cm-completionLabel").first()).toHaveText(offered, { timeout: 2000 });
    }).toPass({ timeout: 20_000 });
    await page.keyboard.press("Escape");
  }
});

test("files are added, renamed, deleted and brought back", async ({ page, playground }) => {
  await playground.openFiles(passing);
  await playground.nameFile("New", "pack.yaml");
  await expect(page.getByRole("alert")).toContainText("pack.yaml already exists");
  await playground.button("Cancel").click();

  await playground.nameFile("New", "scenarios/hello.yaml");
  await expect(playground.headline).toHaveText("3 passed, 0 failed");
  await playground.nameFile("Rename", "scenarios/greeting.yaml");
  await expect(page.locator(".run-name")).toHaveText(["broken-kettle", "greeting", "order-found"]);
  await playground.button("Delete").dblclick();
  await expect(playground.headline).toHaveText("2 passed, 0 failed");
  await playground.button("Undo").click();
  await expect(playground.headline).toHaveText("3 passed, 0 failed");
});

test("a slow run is dropped for the edit after it", async ({ page, playground }) => {
  await playground.openFiles(copied(400));
  await playground.file("scripts/ledger.rhai").click();
  const running = page.waitForFunction(() => {
    // eslint-disable-next-line @typescript-eslint/unbound-method -- It is called on the worker below.
    const post = Worker.prototype.postMessage;
    return new Promise((started) => {
      Worker.prototype.postMessage = function (message: { args: unknown[] }) {
        post.call(this, message);
        if (JSON.stringify(message.args).includes("loop {}")) started(true);
      };
    });
  });
  await playground.retype("store.refunds.push", "loop {}");
  await running;
  await playground.retype("loop {}", "// Nothing is saved.");
  await expect(playground.headline).toHaveText("1 passed, 401 failed");
});

test("a script that never ends is stopped, with its line marked", async ({ playground }) => {
  await playground.openFiles(passing);
  await playground.file("scripts/ledger.rhai").click();
  await playground.retype("store.refunds.push", "loop {}");
  await expect(playground.headline).toHaveText(/^1 passed.*(1 failed|1 could not finish)/);
  await expect(playground.markedLine).toHaveAttribute("data-message", /operations/);
});

test("Enter breaks the line where the next one belongs, and only Tab takes a completion", async ({
  page,
  playground,
}) => {
  await playground.openFiles(passing);
  const line = () => page.locator(".cm-activeLine").textContent();
  const enterAfter = async (text: string) => {
    await playground.editor
      .locator(".cm-line", { hasText: text })
      .first()
      .click({ position: { x: 8, y: 8 } });
    await page.keyboard.press("End");
    await page.keyboard.press("Enter");
  };
  await enterAfter("call: {find_order");
  expect(await line()).toBe("      ");
  await playground.file("pack.yaml").click();
  await enterAfter("workflow:");
  expect(await line()).toBe("  ");

  await enterAfter("prompt: Find the customer");
  await expect(async () => {
    await page.keyboard.press("Control+Space");
    await expect(page.locator(".cm-completionLabel").first()).toBeVisible({ timeout: 2000 });
  }).toPass({ timeout: 20_000 });
  await page.keyboard.type("termi", { delay: 50 });
  await expect(page.locator(".cm-completionLabel")).toHaveText(["terminal"]);
  await page.keyboard.press("Tab");
  await page.keyboard.type("true", { delay: 50 });
  await expect(page.locator(".cm-completionLabel")).toHaveText(["true"]);
  expect(await line()).toBe("      terminal: true");
  await page.keyboard.press("Enter");
  expect(await line()).toBe("      ");

  await page.keyboard.type("description: |\nUse the too");
  await page.keyboard.press("Control+Space");
  await playground.settle();
  await expect(page.locator(".cm-completionLabel")).toHaveCount(0);
  expect(await line()).toBe("        Use the too");
});

test("a slip is marked on its own line, with its cause", async ({ playground }) => {
  await playground.openFiles(passing);
  await playground.retype("call: {find_order", "- call: {find_order: {id: K7}");
  await expect(playground.markedLine).toContainText("find_order");
  await expect(playground.markedLine).toHaveAttribute("data-message", /\}/);
  await playground.retype("call: {find_order", "- call: {find_order: {id: K7}}");
  await playground.file("scripts/ledger.rhai").click();
  await playground.retype("let refund", "let refund = #{ order: args.order }");
  await expect(playground.markedLine).toContainText("let refund");
  await expect(playground.markedLine).toHaveAttribute("data-message", /`;`/);
});

test("a mark has the hint, and a closing check is not red for turns that were never played", async ({
  page,
  playground,
}) => {
  await playground.openFiles(passing);
  await playground.retype("state_is: review", "- state_is: closed");
  await expect(playground.markedLine).toHaveAttribute("data-message", /actual: review\n.+Refunded/);
  await expect(page.locator(".cm-line[data-message]")).toHaveCount(1);
});

test("a name that is only half in place is completed, and a key gets its colon", async ({ page, playground }) => {
  await playground.openFiles(passing);
  const complete = async (offered: string) => {
    await expect(async () => {
      await page.keyboard.press("Control+Space");
      await expect(page.locator(".cm-completionLabel").first()).toHaveText(offered, { timeout: 2000 });
    }).toPass({ timeout: 20_000 });
    await page.locator(".cm-completionLabel").first().click();
  };
  await playground.retype("state_is: review", "- never_ent:");
  await page.keyboard.press("ArrowLeft");
  await complete("never_entered");
  await playground.file("pack.yaml").click();
  await playground.retype("escalated:", "handed_over:");
  await playground.file(SCENARIO).click();

  await page.locator(".cm-line", { hasText: "never_entered" }).click({ position: { x: 8, y: 8 } });
  await page.keyboard.press("End");
  await page.keyboard.insertText("hand");
  await complete("handed_over");
  await expect(page.locator(".cm-activeLine")).toHaveText("      - never_entered: handed_over");
});

test("History outlives a reload, and a rename is undone on the file that was renamed", async ({ page, playground }) => {
  await playground.openFiles(passing);
  await playground.nameFile("Rename", "scenarios/b.yaml");
  await playground.nameFile("Rename", "scenarios/c.yaml");
  await playground.nameFile("New", "scenarios/b.yaml");
  await playground.settle();
  await page.reload();
  await page.locator(".history li", { hasText: SCENARIO }).getByRole("button").click();
  await expect(playground.file(SCENARIO)).toHaveAttribute("aria-current", "true");
  await expect(playground.editor).toContainText("name: broken-kettle");
  await expect(playground.file("scenarios/b.yaml")).toBeVisible();
});

test("New suggests a path that the suite runs, and tells of one that it does not", async ({ page, playground }) => {
  await playground.openFiles(inFolder("tests", passing));
  await playground.button("New").click();
  await expect(page.getByLabel("File path")).toHaveValue("tests/scenarios/new.yaml");
  await page.keyboard.press("Enter");
  await expect(playground.headline).toHaveText("3 passed, 0 failed");
  await playground.nameFile("New", "scenarios/lost.yaml");
  await expect(playground.notice).toContainText("does not run with this suite");
});
