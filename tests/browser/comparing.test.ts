import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Page } from "@playwright/test";
import { readFolder } from "../../web/app/read-folder.ts";
import { runNatively, runthrough, writePack } from "./support/native.ts";
import { copied, edited, passing } from "./support/packs.ts";
import { expect, test } from "./support/test.ts";

test("a comparison draws the old path and the new one", async ({ page, playground }) => {
  await playground.openFiles(passing);
  await playground.button("Compare").click();
  await expect(page.getByText("0 differences; 2 unchanged.")).toBeVisible();
  await playground.retype("transition: Refunded", "- transition: Disputed");
  await expect(page.locator(".differences")).toContainText("newly failing");
  await expect(page.locator(".differences .steps")).toHaveText(["1", "old 2", "new 2"]);
  await page.locator(".pair.first a").click();
  await expect(page.locator(".entry[aria-selected]")).toContainText("review → escalated");
  await playground.button("Compare").click();
  await playground.button("Pin the current results").click();
  await expect(page.getByText("0 differences; 2 unchanged.")).toBeVisible();
});

async function expectOnlyConfirmedToDiffer(page: Page): Promise<void> {
  const marked = page.locator(".differences .graph text.edge:is(.old, .taken)");
  await expect(marked.filter({ hasText: "Confirmed" }).first()).toBeAttached();
  await expect(marked.filter({ hasText: /Expired|Declined/ })).toHaveCount(0);
  await expect(page.locator(".pair.first .text")).toHaveText(["approval → triage", "approval → returns"]);
}

test("only the edges that a run took are marked, in Compare and in diff.html", async ({ page, playground }) => {
  const desk = readFolder("packs/returns-desk");
  const changed = edited(desk, "pack.yaml", "Confirmed: triage", "Confirmed: returns");
  const out = (name: string) => test.info().outputPath(name);
  const filter = ["--offline", "--scenario", "confirmed-refund"];
  runthrough("run", writePack(desk, "old"), ...filter, "--out", out("old-out"));
  runthrough("run", writePack(changed, "new"), ...filter, "--out", out("new-out"));
  const results = ["old-out", "new-out"].map((name) => join(out(name), "results.json"));
  expect(runthrough("diff", ...results, "--formats", "html", "--out", out("diff"))).toBe(1);
  await page.goto(pathToFileURL(join(out("diff"), "diff.html")).href);
  await expectOnlyConfirmedToDiffer(page);

  const others = /^scenarios\/(?!confirmed-refund)/;
  await playground.openFiles(Object.fromEntries(Object.entries(changed).filter(([path]) => !others.test(path))));
  await playground.button("Compare").click();
  await playground.choose(() => playground.button("Load a results.json…").click(), results[0] ?? "");
  await expectOnlyConfirmedToDiffer(page);
});

test("the baseline outlives a reload and a look at other results", async ({ page, playground }) => {
  await playground.openFiles(passing);
  await playground.retype("state_is: review", "- state_is: closed");
  await expect(playground.headline).toHaveText("1 passed, 1 failed");
  await page.reload();
  await playground.button("Compare").click();
  await expect(page.getByText("1 difference; 1 unchanged.")).toBeVisible();
  await playground.drop(join(runNatively(writePack(passing)), "results.json"));
  await playground.button("Go to the playground").click();
  await playground.button("Compare").click();
  await expect(page.getByText("1 difference; 1 unchanged.")).toBeVisible();
});

test("an added run that fails is red", async ({ page, playground }) => {
  await playground.openFiles(passing);
  await playground.nameFile("New", "scenarios/hello.yaml");
  await playground.retype("content_includes: hello", "- content_includes: goodbye");
  await playground.button("Compare").click();
  await expect(page.locator(".differences .badge.failed")).toContainText("added");
});

test("many differences are folded, and grouped by their cause", async ({ page, playground }) => {
  await playground.openFiles(copied(999));
  await playground.file("pack.yaml").click();
  const swapped = [
    "closed, WrongOrder: intake, Disputed: escalated",
    "escalated, WrongOrder: intake, Disputed: closed",
  ] as const;
  await playground.editor.press("Control+A");
  await page.keyboard.insertText(edited(passing, "pack.yaml", ...swapped)["pack.yaml"] ?? "");
  await playground.button("Compare").click();
  await expect(page.getByText("1000 differences; 1 unchanged.")).toBeVisible();
  await expect(page.getByText(/newly failing, 1000 runs: .*escalated in place of .*closed/)).toBeVisible();
  await expect(page.locator(".differences > li")).toHaveCount(1);
  await expect(page.locator(".differences > li")).toBeHidden();
});
