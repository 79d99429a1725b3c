import { copied, edited, failing, passing, SCENARIO } from "./support/packs.ts";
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
  const lastRun = page.locator(".run > summary").last();
  await lastRun.scrollIntoViewIfNeeded();
  await playground.button("Step").click();
  await expect(page.locator(".panel-body")).toHaveJSProperty("scrollTop", 0);
  await playground.button("Results").click();
  await expect(lastRun).toBeInViewport();
});

test("a run begins with a strip of its turns, which jumps to their events", async ({ page, playground }) => {
  await playground.open("?pack=examples/returns-desk.json");
  await page.getByRole("searchbox").fill("full-case");
  const strip = page.locator(".run[open] .strip");
  await expect(strip).toBeInViewport();
  const lastEvent = page.locator(".run[open] .event").last();
  await expect(lastEvent).not.toBeInViewport();
  await strip.getByRole("button").last().click();
  await expect(lastEvent).toBeInViewport();
});

test("Step jumps to a turn and to a change of the store, and shows it beside the buttons", async ({
  page,
  playground,
}) => {
  await playground.openFiles(passing);
  await playground.button("Step through").click();
  const turn = page.getByRole("combobox", { name: "Turn" });
  await playground.button("Next store change").click();
  await expect(page.locator(".moment-event")).toContainText("/refunds/0");
  await expect(page.locator(".moment-event")).toBeInViewport({ ratio: 1 });
  await expect(turn.locator(":checked")).toHaveText("2: Yes, please.");
  await turn.selectOption({ index: 1 });
  await expect(page.locator(".moment-event")).toContainText("The kettle from order K7 leaks.");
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
  await playground.button("Add as a scenario").click();
  await playground.button("Results").click();
  await expect(playground.headline).toHaveText("1 passed, 1 failed");

  await playground.file("scripts/ledger.rhai").click();
  await playground.retype("fn refund", 'fn refund(args) { if store.refunds.len() > 0 { refuse("It is paid."); }');
  await expect(playground.headline).toHaveText("2 passed, 0 failed");
  await playground.button("Explore").click();
  await playground.button("Start exploring").click();
  await expect(page.locator(".findings > li")).toHaveCount(0);
  await expect(playground.headline).toContainText("complete");
});

test("a long list is drawn as it comes into view, and an edit keeps the runs that it does not touch", async ({
  page,
  playground,
}) => {
  await playground.openFiles(copied(200));
  await expect(playground.headline).toHaveText("202 passed, 0 failed");
  expect(await page.locator(".run").count()).toBeLessThan(100);
  const untouched = page.locator(".run > summary", { hasText: "copy-1" }).first().locator(".run-name");
  await untouched.evaluate((name) => (name.id = "drawn-before"));
  await playground.retype("state_is: review", "- state_is: closed");
  await expect(playground.headline).toHaveText("201 passed, 1 failed");
  await expect(page.locator("#drawn-before")).toBeAttached();
  await expect(async () => {
    await page.locator(".run").last().scrollIntoViewIfNeeded();
    expect(await page.locator(".run").count()).toBe(202);
  }).toPass({ timeout: 20_000 });
});
