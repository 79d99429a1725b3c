import { readFolder } from "../../web/app/read-folder.ts";
import { ARENA_FOLDER, edited, passing, SCENARIO } from "./support/packs.ts";
import type { Playground } from "./support/playground.ts";
import { expect, test } from "./support/test.ts";

const OPEN_SCENARIO = "scenarios/order-found.yaml";

async function beginTurn(playground: Playground, scenario: string): Promise<void> {
  await playground.button("Author").click();
  await playground.page.getByRole("combobox", { name: "Scenario" }).selectOption(scenario);
  await playground.page.getByLabel("The user says").fill("Refund it.");
  await playground.button("Send").click();
}

async function call(playground: Playground, values: string): Promise<void> {
  await playground.page.getByLabel("issue_refund").fill(values);
  await playground.button("Call").click();
}

async function reply(playground: Playground): Promise<void> {
  await playground.page.getByLabel("The agent replies").fill("Done.");
  await playground.button("Reply").click();
}

test("a played turn is appended to its scenario, with assertions that hold", async ({ page, playground }) => {
  await playground.openFiles(passing);
  await playground.button("Author").click();
  await page.getByRole("combobox", { name: "Scenario" }).selectOption("scenarios/order-found.yaml");
  await page.getByLabel("The user says").fill("Refund it: it's {{ broken }}");
  await playground.button("Send").click();

  await expect(page.locator(".offers h2")).toContainText("in review");
  await expect(page.getByLabel("find_order")).toHaveCount(0);
  await page.getByLabel("issue_refund").fill("{order: K7");
  await playground.button("Call").click();
  await expect(page.getByRole("alert")).toContainText("must be a map");
  await playground.button("Undo the last step").click();
  await expect(page.getByLabel("issue_refund")).toHaveValue("{order: K7");
  await page.getByLabel("issue_refund").fill("{order: K7, amount: 42}");
  await playground.button("Call").click();
  await expect(page.locator(".card .event.store")).toContainText("/refunds/0");
  await playground.button("Refunded → closed").click();
  await expect(page.locator(".offers h2")).toContainText("in closed");
  await page.getByLabel("The agent replies").fill("Refunded.");
  await playground.button("Reply").click();
  await expect(page.locator(".suggestions")).toBeFocused();
  await page.getByLabel("completed: true").uncheck();
  await playground.button("Add the turn").click();

  await expect(playground.editor).toContainText(/issue_refund.*transition: Refunded.*state_is: closed.*store: /s);
  await expect(playground.editor).not.toContainText("completed");
  await playground.settle();
  await playground.button("Results").click();
  await expect(playground.headline).toHaveText("2 passed, 0 failed");
  await page.getByRole("link", { name: "order-found" }).click();
  await expect(page.locator(".timeline").getByText("Refund it: it's {{ broken }}", { exact: true })).toBeVisible();
});

test("a turn can start a new scenario", async ({ page, playground }) => {
  await playground.openFiles(passing);
  await playground.button("Author").click();
  await page.getByRole("combobox", { name: "Scenario" }).selectOption("scenarios/played-1.yaml");
  await page.getByLabel("The user says").fill("Hello");
  await playground.button("Send").click();
  await page.getByLabel("The agent replies").fill("Which order?");
  await playground.button("Reply").click();
  await playground.button("Add the turn").click();
  await playground.button("Results").click();
  await expect(playground.headline).toHaveText("3 passed, 0 failed");
});

test("authoring says why it cannot go on", async ({ page, playground }) => {
  await playground.openFiles(readFolder(ARENA_FOLDER));
  await playground.button("Author").click();
  await page.getByLabel("The user says").fill("Hello");
  await playground.button("Send").click();
  await expect(page.getByRole("alert")).toContainText("PromptArena");
});

test("after a turn is added, the next message is not typed into the file", async ({ page, playground }) => {
  await playground.openFiles(passing);
  await beginTurn(playground, OPEN_SCENARIO);
  await reply(playground);
  await playground.button("Add the turn").click();
  await expect(playground.editor).toContainText("Refund it.");
  await playground.settle();
  await page.keyboard.type("Thanks");
  await expect(page.getByLabel("The user says")).toHaveValue("Thanks");
  await expect(playground.editor).not.toContainText("Thanks");
});

test("a turn follows its scenario when that is renamed", async ({ playground }) => {
  await playground.openFiles(passing);
  await beginTurn(playground, OPEN_SCENARIO);
  await playground.file(OPEN_SCENARIO).click();
  await playground.nameFile("Rename", "scenarios/renamed.yaml");
  await playground.settle();
  await reply(playground);
  await playground.button("Add the turn").click();
  await expect(playground.notice).toContainText("Added the turn to scenarios/renamed.yaml");
  await expect(playground.file(OPEN_SCENARIO)).toHaveCount(0);
});

test("a turn that breaks the closing checks is not called a success", async ({ playground }) => {
  await playground.openFiles({
    ...passing,
    [OPEN_SCENARIO]: `${passing[OPEN_SCENARIO] ?? ""}expect: [state_is: review]\n`,
  });
  await beginTurn(playground, OPEN_SCENARIO);
  await playground.button("Refunded → closed").click();
  await expect(playground.page.locator(".offers h2")).toContainText("in closed");
  await reply(playground);
  await playground.button("Add the turn").click();
  await expect(playground.notice).toContainText(/fails: .*state_is/);
});

test("suggestions pin neither a refused call nor a generated id", async ({ page, playground }) => {
  const script = 'if args.amount > 42 { refuse("Too much."); } let refund = #{ id: new_id("R-####"),';
  await playground.openFiles(edited(passing, "scripts/ledger.rhai", "let refund = #{", script));
  await beginTurn(playground, OPEN_SCENARIO);
  await call(playground, "{order: K7, amount: 999}");
  await expect(page.locator(".card")).toContainText("Too much.");
  await call(playground, "{order: K7, amount: 42}");
  await expect(page.locator(".card .event.store")).toContainText(/R-\d{4}/);
  await reply(playground);
  await expect(page.locator(".suggestions")).toContainText("amount: 42");
  await expect(page.locator(".suggestions")).not.toContainText(/999|R-\d{4}/);
  await playground.button("Add the turn").click();

  await playground.retype("name: order-found", "name: another-name");
  await playground.button("Results").click();
  await expect(page.locator(".run.passed .run-name")).toHaveText(["another-name", "broken-kettle"]);
  await expect(playground.file(SCENARIO).getByRole("img")).toHaveCount(0);
});

test("a call that waits is approved in the next played turn", async ({ page, playground }) => {
  await playground.openFiles({
    "pack.yaml": `format: 1
name: tickets
workflow: {entry: desk, states: {desk: {prompt: Help., tools: [cancel]}}}
tools: {cancel: {result: cancelled, needs_approval: true}}
`,
    "scenarios/cancel.yaml": `turns:
  - user: Cancel it.
    model: [call: cancel]
    expect: [awaits_approval: cancel]
`,
  });
  await playground.button("Author").click();
  await page.getByRole("combobox", { name: "Scenario" }).selectOption("scenarios/cancel.yaml");
  await playground.button("Approve cancel").click();
  await expect(page.locator(".card .event.approval")).toContainText("approved");
  await reply(playground);
  await expect(page.locator(".suggestions")).toContainText("tools_called: cancel");
  await playground.button("Add the turn").click();
  await expect(page.getByLabel("The user says")).toBeVisible();
  await expect(playground.button("Approve cancel")).toHaveCount(0);
});

test("a double click makes one call, and invalid arguments are given their reason", async ({ page, playground }) => {
  await playground.openFiles(passing);
  await beginTurn(playground, OPEN_SCENARIO);
  await call(playground, "{order: K7}");
  await expect(page.getByRole("alert")).toContainText(/invalid.*amount/);
  await playground.button("Undo the last step").click();
  await page.getByLabel("issue_refund").fill("{order: K7, amount: 42}");
  await playground.button("Call").dblclick();
  await reply(playground);
  await playground.button("Add the turn").click();
  await expect(playground.editor.locator(".cm-line", { hasText: "call: {issue_refund" })).toHaveCount(1);
});
