// What the address asks for is what the page shows, or says that it cannot.

import { join } from "node:path";
import { runNatively, writePack } from "./support/native.ts";
import { failing } from "./support/packs.ts";
import { expect, test } from "./support/test.ts";

const PASSING_RUN = "#run-forgotten-refund/order-found/scripted/scripted/1";
const results = () => join(runNatively(writePack(failing)), "results.json");

test("results that are not there are named, and nothing else is shown", async ({ page, playground, site, traffic }) => {
  await page.goto(`${site}?report=late.json`);
  await expect(page.getByRole("alert")).toContainText("Cannot open late.json: the server answered 404");
  await expect(playground.headline).toHaveCount(0);
  await expect(page).toHaveURL(`${site}?report=late.json`);
  expect(traffic.errors.splice(0)).toEqual([expect.stringContaining("404")]);

  await page.route(`${site}late.json`, (route) => route.fulfill({ path: results() }));
  await playground.button("Try again").click();
  await expect(playground.headline).toHaveText("1 passed, 1 failed");
});

test("a server that does not answer is waited for, and then given up", async ({ page, site }) => {
  await page.clock.install();
  await page.route(`${site}slow.json`, () => undefined);
  await page.goto(`${site}?report=slow.json`);
  await expect(page.getByText("Loading slow.json…")).toBeVisible();
  await page.clock.fastForward(21_000);
  await expect(page.getByRole("alert")).toContainText("sent nothing for 20 seconds");
});

test("Back and Forward go between results and the playground", async ({ page, playground }) => {
  await playground.open();
  await playground.drop(results());
  await expect(playground.headline).toHaveText("1 passed, 1 failed");
  await page.goBack();
  await expect(playground.headline).toHaveText("1 passed, 0 failed");
  await page.goForward();
  await expect(playground.headline).toHaveText("1 passed, 1 failed");
});

test("a link to a run of a file from disk asks for the file, and then shows the run", async ({
  page,
  playground,
  site,
}) => {
  await page.goto(`${site}?file=results.json${PASSING_RUN}`);
  await expect(page.getByRole("alert")).toContainText("Drop the results file here");
  await expect(playground.headline).toHaveCount(0);
  await playground.drop(results());
  await expect(page.locator(".timeline")).toContainText("That is the kettle.");
});

test("a link to a run opens it in a viewer that is already open", async ({ page, playground, site }) => {
  await page.route(`${site}ci.json`, (route) => route.fulfill({ path: results() }));
  await playground.open("?report=ci.json");
  await expect(page.getByText("That is the kettle.")).toHaveCount(0);
  await page.goto(`${site}?report=ci.json${PASSING_RUN}`);
  await expect(page.locator(".timeline")).toContainText("That is the kettle.");
});
