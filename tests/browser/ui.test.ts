// `runthrough ui`, on files on disk.

import { chmodSync, existsSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { passing, SCENARIO } from "./support/packs.ts";
import type { Files } from "./support/playground.ts";
import { expect } from "./support/test.ts";
import { test } from "./support/ui.ts";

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
  const { ui, server } = await openUi(pythonAgent);
  await expect(ui.file(".env")).toHaveCount(0);
  await ui.retype("content_matches", "- content_matches: BYE");
  await expect.poll(() => server.read("scenarios/echo.yaml")).toContain("BYE");
  await ui.settle();
  await expect(ui.page.locator(".run.skipped")).toContainText("until you press Run");
  expect(existsSync(join(server.folder, "started"))).toBe(false);

  await ui.button("Run").click();
  await expect(ui.headline).toHaveText("0 passed, 1 failed");
  await expect(ui.markedLine).toHaveAttribute("data-message", /HELLO/);
  await ui.retype("user: hello", "- user: bye");
  await expect(ui.status).toContainText("Stale: scenarios/echo.yaml changed");
  await expect(ui.headline).toHaveText("0 passed, 1 failed");
  await ui.button("Run").click();
  await expect(ui.headline).toHaveText("1 passed, 0 failed");
  expect((await ui.download("report.html")).toString()).toContain("1 passed, 0 failed");

  server.edit("adapter.py", (text) => text.replace("upper", "lower"));
  await expect(ui.status).toContainText("Stale: adapter.py changed");
  await expect(ui.page.locator(".stale .summary-headline")).toHaveText("1 passed, 0 failed");
  const saved = JSON.parse((await ui.download("results.json")).toString()) as object;
  expect(saved).toMatchObject({ runs: [{ verdict: "passed" }], missed_gate: "they hold 1 stale run" });
});

test("Stop leaves no green behind, and a click that cannot be done says why", async ({ openUi }) => {
  const waits = "import os, time\nwhile os.path.exists('.hang'): open('.hung', 'w'), time.sleep(0.1)\n";
  const { ui, server } = await openUi({ ...pythonAgent, "adapter.py": waits + (pythonAgent["adapter.py"] ?? "") });
  await expect(ui.status).toHaveAttribute("data-state", "unplayed");
  await ui.button("Run").click();
  await expect(ui.status).toHaveAttribute("data-state", "passed");
  writeFileSync(join(server.folder, ".hang"), "");
  await ui.button("Run").click();
  await expect.poll(() => existsSync(join(server.folder, ".hung"))).toBe(true);
  await ui.button("Stop").click();
  await expect(ui.status).toContainText("Stale: Run was stopped");

  server.edit("pack.yaml", () => "format: 1\nname: desk\nworkflow: {entry: a, states: {a: {prompt: Help.}}}");
  server.edit("scenarios/echo.yaml", () => "turns: [{user: Hi, model: [say: Hi], expect: [min_length: 1]}]");
  await expect(ui.status).toHaveAttribute("data-state", "passed");
  await ui.menu("Models", "Run with live models");
  await expect(ui.status).toContainText("--live needs a provider");
});

test("an edit made while the server is down is saved after its restart", async ({ openUi }) => {
  const { ui, server } = await openUi(passing);
  await server.stop();
  await ui.retype("name: broken-kettle", "name: kept");
  await expect(ui.page.getByRole("alert")).toContainText("This browser keeps them");
  await expect(ui.status).toHaveAttribute("data-state", "stale");
  await ui.page.goto(await server.start());
  await expect(ui.page.locator(".run-name", { hasText: "kept" })).toBeVisible();
  expect(server.read(SCENARIO)).toContain("name: kept");
});

test("a refused name loses no file, and keeps no other from being saved", async ({ openUi }) => {
  const { ui, server } = await openUi(passing);
  chmodSync(join(server.folder, SCENARIO), 0o640);
  await ui.nameFile("Rename", "scenarios/kettle.exe");
  await expect(ui.page.getByRole("alert")).toContainText("kettle.exe is not saved: its name must end in");
  await ui.file("pack.yaml").click();
  await ui.retype("name:", "name: renamed");
  await expect.poll(() => server.read("pack.yaml")).toContain("name: renamed");
  await expect(ui.status).toHaveAttribute("data-state", "stale");
  await ui.file("scenarios/kettle.exe").click();
  await ui.nameFile("Rename", "scenarios/kettle.yaml");
  await expect(ui.status).toHaveAttribute("data-state", "passed");
  expect(statSync(join(server.folder, "scenarios/kettle.yaml")).mode & 0o777).toBe(0o640);
  expect(existsSync(join(server.folder, SCENARIO))).toBe(false);
});

test("an outside edit leaves the cursor on its line, and a save leaves the line ends", async ({ openUi }) => {
  const { ui, server } = await openUi(passing);
  await ui.retype("state_is: review", "- state_is: review # here");
  await expect.poll(() => server.read(SCENARIO)).toContain("# here");
  server.edit(SCENARIO, (text) => `# above\r\n${text}# below\r\n`);
  const outside = server.read(SCENARIO);
  await expect(ui.editor).toContainText("# above");
  await ui.page.keyboard.type("!");
  await expect.poll(() => server.read(SCENARIO)).toBe(outside.replace("# here", "# here!"));
});

test("files that are changed elsewhere show up, and those added or renamed here reach the disk", async ({ openUi }) => {
  const { ui, server } = await openUi(passing);
  await expect(ui.headline).toHaveText("2 passed, 0 failed");
  writeFileSync(join(server.folder, SCENARIO), server.read(SCENARIO).replace("state_is: review", "state_is: closed"));
  await expect(ui.editor).toContainText("state_is: closed");
  await expect(ui.headline).toHaveText("1 passed, 1 failed");
  await ui.nameFile("Rename", "scenarios/moved.yaml");
  await ui.nameFile("New", "scenarios/hello.yaml");
  await expect(ui.headline).toHaveText("2 passed, 1 failed");
  expect([SCENARIO, "scenarios/moved.yaml"].map((file) => existsSync(join(server.folder, file)))).toEqual([
    false,
    true,
  ]);
});

for (const [choice, kept] of [
  ["Overwrite it", "mine"],
  ["Take the disk's", "theirs"],
] as const) {
  test(`a file that changed on both sides waits for "${choice}"`, async ({ openUi }) => {
    const { ui, server } = await openUi(passing);
    await ui.settle();
    // The other editor saves just before this page does.
    await ui.page.route(
      "**/api/save",
      (route) => {
        writeFileSync(
          join(server.folder, SCENARIO),
          server.read(SCENARIO).replace("name: broken-kettle", "name: theirs"),
        );
        return route.continue();
      },
      { times: 1 },
    );
    await ui.retype("name: broken-kettle", "name: mine");
    await expect(ui.page.getByRole("alert")).toContainText("has also changed on disk");
    await expect(ui.page.locator(".conflict :is(del, ins)")).toHaveText(["-name: theirs", "+name: mine"]);
    expect(server.read(SCENARIO)).toContain("name: theirs");
    await ui.button(choice).click();
    await expect(ui.page.locator(".run-name", { hasText: kept })).toBeVisible();
    await expect(ui.editor).toContainText(`name: ${kept}`);
    expect(server.read(SCENARIO)).toContain(`name: ${kept}`);
  });
}
