import { ARENA_FOLDER, failing, passing } from "./support/packs.ts";
import { readFolder } from "../../web/app/read-folder.ts";
import { expect, test } from "./support/test.ts";

test("stepping shows the state, the store and the prompt of each moment", async ({ page, playground }) => {
  await playground.openFiles(passing);
  await playground.button("Step through").click();
  const [state, store, prompt] = [".moment .name.current", ".moment-store", ".moment-prompt"];
  await expect(page.locator(state)).toHaveText("intake");
  await expect(page.locator(prompt)).toContainText("Find the customer's order.");

  const stepTo = async (event: string) => {
    while (!(await page.locator(`.moment-event .event.${event}`).isVisible())) await playground.button("Next").click();
  };
  await stepTo("transition");
  await expect(page.locator(state)).toHaveText("review");
  await expect(page.locator(prompt)).toContainText("Refunds so far - 0.");
  await stepTo("store");
  await expect(page.locator(store)).toContainText('"amount": 42');
  await playground.button("Back").click();
  await expect(page.locator(store)).toContainText('"refunds": []');

  await page.getByRole("slider").press("End");
  await expect(page.locator(state)).toHaveText("closed");
  await expect(page.locator(".moment .steps")).toHaveText(["1", "2"]);
});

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
  await page.locator(".run > summary", { hasText: "order-found" }).click();
  await expect(page.getByText("Refund it: it's {{ broken }}", { exact: true })).toBeVisible();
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

test("coverage names what was missed, and generated scenarios cover it", async ({ page, playground }) => {
  await playground.openFiles(passing);
  await playground.button("Coverage").click();
  await expect(page.locator(".meter", { hasText: "Transitions" })).toContainText("2 of 4");
  await expect(page.locator("text.edge.missed")).toHaveText(["WrongOrder", "Disputed"]);
  await page.locator(".cards.missed li", { hasText: "Disputed" }).getByRole("button").click();
  await expect(page.locator(".cm-activeLine")).toContainText("Disputed: escalated");

  await playground.button("Generate scenarios for the missed transitions").click();
  await expect(page.locator(".meter", { hasText: "Transitions" })).toContainText("4 of 4");
});

test("mutation testing lists the faults that were missed, and refuses a red suite", async ({ page, playground }) => {
  await playground.openFiles(passing);
  await playground.button("Mutants").click();
  await playground.button("Run the mutants").click();
  await expect(page.getByRole("progressbar")).toBeVisible();
  await expect(page.locator(".meter", { hasText: "Mutation score" })).toContainText(/[1-9]\d* caught/);
  await expect(page.locator(".mutants:visible").last()).toContainText("Disputed");

  await playground.retype("state_is: review", "- state_is: closed");
  await expect(page.locator(".mutants")).toHaveCount(0);
  await playground.button("Run the mutants").click();
  await expect(page.getByRole("alert")).toContainText("already red");
});

test("a comparison draws the old path and the new one", async ({ page, playground }) => {
  await playground.openFiles(passing);
  await playground.button("Compare").click();
  await expect(page.getByText("0 differences; 2 unchanged.")).toBeVisible();
  await playground.retype("transition: Refunded", "- transition: Disputed");
  await expect(page.locator(".differences")).toContainText("newly failing");
  await expect(page.locator(".differences .steps")).toHaveText(["1", "old 2", "new 2"]);
  await playground.button("Pin the current results").click();
  await expect(page.getByText("0 differences; 2 unchanged.")).toBeVisible();
});

test("runs are filtered by verdict and searched", async ({ page, playground }) => {
  await playground.openFiles(failing);
  const shown = page.locator(".run-name:visible");
  await page.getByRole("radio", { name: "Passed" }).check();
  await expect(shown).toHaveText(["order-found"]);
  await page.getByRole("radio", { name: "All" }).check();
  await page.getByRole("searchbox").fill("LEAKS kettle");
  await expect(shown).toHaveText(["broken-kettle"]);
  await page.getByRole("searchbox").fill("nowhere");
  await expect(page.getByText("No run matches.")).toBeVisible();
});

test("each tab keeps its own scroll position", async ({ page, playground }) => {
  await playground.open("?pack=examples/returns-desk.json");
  const lastRun = page.locator(".run > summary").last();
  await lastRun.scrollIntoViewIfNeeded();
  await playground.button("Step").click();
  await expect(page.locator(".panel-body")).toHaveJSProperty("scrollTop", 0);
  await playground.button("Results").click();
  await expect(lastRun).toBeInViewport();
});
