// Measures the site against its targets. Run it on a release build: `scripts/web build && npm run bench`.

import { copyFileSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";

import { gzipSync } from "node:zlib";
import type { Page } from "@playwright/test";
import { strToU8, zipSync } from "fflate";
import { shopLogs } from "./support/logs.ts";
import { runNatively, writePack } from "./support/native.ts";
import { passing, sprawling } from "./support/packs.ts";
import { linkFragment, type Playground } from "./support/playground.ts";
import { expect, SITE_FOLDER, test } from "./support/test.ts";
import { fileAddress } from "./support/trace.ts";

const gzipped = (files: string[]) =>
  files.reduce((sum, file) => sum + gzipSync(readFileSync(join(SITE_FOLDER, file))).length, 0);

function print(name: string, samples: number[]): number {
  const sorted = samples.toSorted((a, b) => a - b).map(Math.round);
  const median = sorted[sorted.length >> 1] ?? NaN;
  console.log(`${name}: median ${median} ms, worst ${sorted.at(-1) ?? NaN} ms, of ${sorted.length}`);
  return median;
}

/** Starts counting the processor time of the page's main thread, which other load on the machine hardly changes. */
async function mainThreadClock(page: Page): Promise<() => Promise<number>> {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  return async () => {
    const { metrics } = await devtools.send("Performance.getMetrics");
    return 1000 * (metrics.find(({ name }) => name === "TaskDuration")?.value ?? NaN);
  };
}

const filesOf = (urls: string[], site: string) =>
  [...new Set(urls.map((url) => url.slice(site.length).split("?")[0] ?? ""))].map((path) => path || "index.html");

test("the first view needs at most 1 MB gzipped", async ({ page, playground, site, traffic }) => {
  // It is held back, so that what shows cannot have come from the engine.
  await page.route(`${site}run-worker.js`, () => undefined);
  await playground.open();
  for (const part of [".graph", ".timeline"]) await expect(page.locator(part)).toBeVisible();
  const bytes = gzipped(filesOf(traffic.requests, site));
  const all = readdirSync(SITE_FOLDER, { recursive: true, encoding: "utf8" });
  const whole = gzipped(all.filter((file) => statSync(join(SITE_FOLDER, file)).isFile()));
  console.log(`first view: ${bytes} bytes gzipped; then the engine: ${gzipped(["runner_bg.wasm"])}; site: ${whole}`);
  expect(bytes).toBeLessThanOrEqual(1_000_000);
});

test("viewing a report does not load the engine", async ({ page, playground, site, traffic }) => {
  await page.route(`${site}ci/results.json`, (route) =>
    route.fulfill({ path: join(runNatively(writePack(passing)), "results.json") }),
  );
  await playground.open("?report=ci/results.json");
  const files = filesOf(traffic.requests, site).filter((path) => !path.startsWith("ci/"));
  console.log(`viewer: ${gzipped(files)} bytes gzipped`);
  expect(files.join()).not.toMatch(/worker|runner/);
});

/** The median of 21 edits to the open file. */
async function timeEdits(name: string, playground: Playground): Promise<number> {
  const page = playground.page;
  // From the request to the worker, to the frame after the results are in the page.
  await page.evaluate(() => {
    // eslint-disable-next-line @typescript-eslint/unbound-method -- It is called on the worker below.
    const post = Worker.prototype.postMessage;
    Worker.prototype.postMessage = function (message: unknown) {
      performance.mark("sent");
      post.call(this, message);
    };
    const panel = document.querySelector(".panel") ?? document.body;
    new MutationObserver(() => {
      if (panel.ariaBusy === "false")
        requestAnimationFrame(() => setTimeout(() => performance.measure("edit", "sent")));
    }).observe(panel, { attributeFilter: ["aria-busy"] });
  });
  const durations = () => page.evaluate(() => performance.getEntriesByName("edit").map(({ duration }) => duration));
  await playground.settle();
  await playground.editor.press("Control+Home");
  const clock = await mainThreadClock(page);
  for (let edits = 1; edits <= 21; edits++) {
    // Each new line moves every position in the results.
    await page.keyboard.insertText("\n");
    await expect.poll(durations, { intervals: [400] }).toHaveLength(edits);
  }
  console.log(`${name}: ${Math.round((await clock()) / 21)} ms of main-thread processor time each, typing included`);
  await expect(playground.headline).toHaveText(/ 0 failed/);
  return print(name, await durations());
}

test("an edit to returns-desk shows its results within 30 ms of the debounce", async ({ playground }) => {
  await playground.open("?pack=examples/returns-desk.json");
  await playground.file("scenarios/full-case.yaml").click();
  expect(await timeEdits("edit", playground)).toBeLessThanOrEqual(30);
});

test("with 1,000 scenarios it does so within 100 ms", async ({ playground }) => {
  await playground.openFiles(sprawling(30, 1000));
  expect(await timeEdits("edit of 1 in 1,000", playground)).toBeLessThanOrEqual(100);
});

/** The median of three openings, each until the frame after `ready` shows. */
async function timeOpening(name: string, page: Page, address: string, ready: string): Promise<number> {
  const samples = [];
  for (let round = 0; round < 3; round++) {
    await page.goto("about:blank");
    const clock = await mainThreadClock(page);
    await page.goto(address, { waitUntil: "commit" });
    await page.waitForFunction((selector) => document.querySelector(selector), ready, { timeout: 60_000 });
    samples.push(await page.evaluate(() => new Promise<number>(requestAnimationFrame).then(() => performance.now())));
    console.log(`${name}: ${Math.round(await clock())} ms of main-thread processor time`);
  }
  return print(name, samples);
}

/** The main thread's processor time for each frame of a scroll through 200 screens. */
async function timeScrolling(name: string, page: Page): Promise<number> {
  const clock = await mainThreadClock(page);
  const before = await clock();
  await page.evaluate(async () => {
    const parts = document.querySelectorAll(".group:last-child .part");
    for (let frame = 0; frame < 200; frame++) {
      parts[frame >> 1]?.scrollIntoView({ block: frame % 2 ? "end" : "start" });
      await new Promise(requestAnimationFrame);
    }
  });
  return print(`${name}, a frame of scrolling`, [((await clock()) - before) / 200]);
}

test("a report of 1,000 runs on 30 states opens in under 2 s", async ({ page }) => {
  const report = join(runNatively(writePack(sprawling(30, 1000))), "report.html");
  const name = `report of ${statSync(report).size} bytes`;
  expect(await timeOpening(name, page, fileAddress(report), ".run")).toBeLessThan(2000);
});

test("10,000 logs open in under 2 s and scroll smoothly, in report.html and in the viewer", async ({ page, site }) => {
  const out = runNatively(writePack(shopLogs(10_000)));
  const [report, results] = [join(out, "report.html"), join(SITE_FOLDER, "10000-logs.json")];
  copyFileSync(join(out, "results.json"), results);
  const views = [
    [`10,000 logs in a report of ${statSync(report).size} bytes`, fileAddress(report)],
    [`10,000 logs in results of ${statSync(results).size} bytes`, `${site}?report=10000-logs.json`],
  ] as const;
  try {
    for (const [name, address] of views) {
      expect.soft(await timeOpening(name, page, address, ".run")).toBeLessThan(2000);
      expect.soft(await timeScrolling(name, page)).toBeLessThan(16);
    }
  } finally {
    rmSync(results);
  }
});

test("a link or zip that unpacks to 400 MiB is refused within a second", async ({ page, playground, site }) => {
  const spaces = " ".repeat(400 << 20);
  const [link, zip] = [linkFragment({ "pack.yaml": spaces }), zipSync({ "pack.yaml": strToU8(spaces) })];
  await playground.openFiles(passing);
  const ways = { link: () => page.goto(site + link), zip: () => playground.pickFile("huge.zip", zip) };
  for (const [name, open] of Object.entries(ways)) {
    const start = performance.now();
    await open();
    await page.waitForFunction(() => document.querySelector(".notice")?.textContent.includes("over the limit"));
    expect(print(`refusing a ${name}`, [performance.now() - start])).toBeLessThan(1000);
    await playground.button("Dismiss").click();
  }
});
