import { copied, edited, failing, passing, SCENARIO } from "./support/packs.ts";
import { expect, test } from "./support/test.ts";
import { traceOf } from "./support/trace.ts";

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
  await expect(page.getByText("This list is old")).toBeVisible();
  await expect(page.locator(".mutants:visible").last()).toContainText("Disputed");
  await playground.button("Run the mutants").click();
  await expect(page.getByRole("alert")).toContainText("already red");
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
  const checks = page.getByRole("heading", { name: "Service checks" });
  await checks.scrollIntoViewIfNeeded();
  await playground.button("Coverage").click();
  await expect(page.locator(".panel-body")).toHaveJSProperty("scrollTop", 0);
  await playground.button("Results").click();
  await expect(checks).toBeInViewport();
});

test("the list chooses the run on show, and Step goes through those that its filter leaves", async ({
  page,
  playground,
}) => {
  await playground.open("?pack=examples/returns-desk.json");
  const { name } = traceOf(page);
  await page.getByLabel("Filter by state").selectOption("billing");
  await expect(name).toHaveText("duplicate-charge");
  await playground.button("Step through").click();
  await page.getByRole("link", { name: "Next" }).click();
  await expect(name).toHaveText("full-case");
  await page.getByRole("link", { name: "Runs" }).click();
  await expect(page.locator(".run-name")).toHaveText(["duplicate-charge", "full-case"]);
  await expect(page).toHaveURL(/returns-desk.json$/);
});

test("Generate is at the top, shows that it is busy, and says what it could not do", async ({
  page,
  playground,
  site,
}) => {
  await playground.openFiles(
    edited(passing, "pack.yaml", "on_event: {Found", "on_outcome: {Lost: closed}\n      on_event: {Found"),
  );
  await playground.button("Coverage").click();
  const generate = playground.button("Generate scenarios for the missed transitions");
  await expect(generate).toBeInViewport();
  const engine = page.context().waitForEvent("request", (request) => request.url() === `${site}worker.js`);
  await generate.click();
  await expect(playground.button("Generating…")).toBeDisabled();
  await engine;
  await expect(page.locator(".generate")).toContainText(/No scenario for intake → closed: .*script/);
});

test("a mutant's suggestion is added with one click, and then catches it", async ({ page, playground }) => {
  await playground.openFiles(edited(passing, SCENARIO, "      - store: {refunds: [{order: K7, amount: 42}]}\n", ""));
  await playground.button("Mutants").click();
  await playground.button("Run the mutants").click();
  const missed = page.locator(".mutants > li", { hasText: "write_dropped" }).filter({ visible: true });
  await missed.getByRole("button", { name: "Add this assertion" }).first().click();
  await expect(playground.notice).toContainText(`Added the assertion to ${SCENARIO}`);
  await expect(playground.editor).toContainText("store:");
  await playground.button("Run the mutants").click();
  await expect(page.getByText("This list is old")).toBeHidden();
  await expect(missed).toHaveCount(0);
});

test("a finding of Explore is stepped through, added as a scenario and mended", async ({ page, playground }) => {
  await playground.open();
  await playground.button("Explore the pack").click();
  await playground.button("Start exploring").click();
  await expect(page.locator(".findings")).toContainText("one refund at most");
  await expect(page.locator(".findings .graph")).toBeVisible();
  await expect(traceOf(page).chosen).toContainText(/issue_refund.*one refund at most/);
  await playground.button("Add as a scenario").click();
  await playground.button("Results").click();
  await expect(playground.headline).toHaveText("1 passed, 1 failed");

  await playground.file("scripts/ledger.rhai").click();
  await playground.retype("fn refund", 'fn refund(args) { if store.refunds.len() > 0 { refuse("It is paid."); }');
  await expect(playground.headline).toHaveText("2 passed, 0 failed");
  await playground.button("Explore").click();
  await playground.button("Start exploring").click();
  await expect(page.locator(".findings > li")).toHaveCount(0);
  await expect(playground.headline).toContainText("nothing found");
});

test("a long list is drawn as it comes into view, and an edit keeps the runs that it does not touch", async ({
  page,
  playground,
}) => {
  await playground.openFiles(copied(200));
  await expect(playground.headline).toHaveText("202 passed, 0 failed");
  expect(await page.locator(".run").count()).toBeLessThan(100);
  await page.getByRole("link", { name: "copy-1", exact: true }).click();
  await traceOf(page)
    .name.filter({ hasText: "copy-1" })
    .evaluate((name) => (name.id = "drawn-before"));
  await playground.retype("state_is: review", "- state_is: closed");
  await expect(playground.headline).toHaveText("201 passed, 1 failed");
  await expect(page.locator("#drawn-before")).toBeAttached();

  await page.locator(".part").last().scrollIntoViewIfNeeded();
  await expect(page.locator(".run-name").last()).toHaveText("order-found");
});
