// `runthrough ui`, on files on disk.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { BINARY, writePack } from "./support/native.ts";
import { passing, SCENARIO } from "./support/packs.ts";
import { type Files, Playground } from "./support/playground.ts";
import { test as base, expect, SITE_FOLDER, watch } from "./support/test.ts";

type OpenUi = (files: Files) => Promise<{ ui: Playground; folder: string }>;

const test = base.extend<{ openUi: OpenUi }>({
  openUi: async ({ browser }, use) => {
    const [context, traffic] = [await browser.newContext(), { requests: [], errors: [] }];
    watch(context, traffic);
    const stop = new AbortController();
    await use(async (files) => {
      const folder = writePack(files);
      const options = { env: { PATH: process.env.PATH }, signal: stop.signal };
      const server = spawn(BINARY, ["ui", folder, "--site", SITE_FOLDER], options).on("error", () => undefined);
      const [line] = (await once(createInterface({ input: server.stdout }), "line")) as [string];
      const ui = new Playground(await context.newPage(), line.replace("Open ", ""));
      await ui.open();
      return { ui, folder };
    });
    await context.close();
    stop.abort();
    expect(traffic.errors).toEqual([]);
  },
});

const read = (folder: string, file: string) => readFileSync(join(folder, file), "utf8");

const pythonAgent: Files = {
  "pack.yaml": "format: 1\nname: desk\nagent: {command: [python3, adapter.py]}\n",
  "adapter.py": [
    "import json, pathlib, sys",
    "pathlib.Path('started').touch()",
    "for line in sys.stdin:",
    "    print(json.dumps({'reply': json.loads(line)['user'].upper()}), flush=True)",
  ].join("\n"),
  "scenarios/echo.yaml": "turns:\n  - user: hello\n    expect:\n      - content_matches: HELLO\n",
  ".env": "KEY=secret",
};

test("an edit is saved to disk, and a Python agent runs on a click alone", async ({ openUi }) => {
  const { ui, folder } = await openUi(pythonAgent);
  await expect(ui.file(".env")).toHaveCount(0);
  await ui.retype("content_matches", "- content_matches: BYE");
  await expect.poll(() => read(folder, "scenarios/echo.yaml")).toContain("BYE");
  await ui.settle();
  await expect(ui.page.locator(".run.skipped")).toContainText("until you press Run");
  expect(existsSync(join(folder, "started"))).toBe(false);

  await ui.button("Run").click();
  await expect(ui.headline).toHaveText("0 passed, 1 failed");
  await expect(ui.markedLine).toHaveAttribute("data-message", /HELLO/);
  await ui.retype("user: hello", "- user: bye");
  await expect(ui.page.locator(".run.skipped")).toBeVisible();
  await ui.button("Run").click();
  await expect(ui.headline).toHaveText("1 passed, 0 failed");
  expect((await ui.download("report.html")).toString()).toContain("1 passed, 0 failed");
});

test("files that are changed elsewhere show up, and those added or renamed here reach the disk", async ({ openUi }) => {
  const { ui, folder } = await openUi(passing);
  await expect(ui.headline).toHaveText("2 passed, 0 failed");
  writeFileSync(join(folder, SCENARIO), read(folder, SCENARIO).replace("state_is: review", "state_is: closed"));
  await expect(ui.editor).toContainText("state_is: closed");
  await expect(ui.headline).toHaveText("1 passed, 1 failed");
  await ui.nameFile("Rename", "scenarios/moved.yaml");
  await ui.nameFile("New", "scenarios/hello.yaml");
  await expect(ui.headline).toHaveText("2 passed, 1 failed");
  expect([SCENARIO, "scenarios/moved.yaml"].map((file) => existsSync(join(folder, file)))).toEqual([false, true]);
});

for (const [choice, kept] of [
  ["Overwrite it", "mine"],
  ["Take the disk's", "theirs"],
] as const) {
  test(`a file that changed on both sides waits for "${choice}"`, async ({ openUi }) => {
    const { ui, folder } = await openUi(passing);
    await ui.settle();
    // The other editor saves just before this page does.
    await ui.page.route(
      "**/api/save",
      (route) => {
        writeFileSync(join(folder, SCENARIO), read(folder, SCENARIO).replace("name: broken-kettle", "name: theirs"));
        return route.continue();
      },
      { times: 1 },
    );
    await ui.retype("name: broken-kettle", "name: mine");
    await expect(ui.page.getByRole("alert")).toContainText("has also changed on disk");
    expect(read(folder, SCENARIO)).toContain("name: theirs");
    await ui.button(choice).click();
    await expect(ui.page.locator(".run-name", { hasText: kept })).toBeVisible();
    await expect(ui.editor).toContainText(`name: ${kept}`);
    expect(read(folder, SCENARIO)).toContain(`name: ${kept}`);
  });
}
