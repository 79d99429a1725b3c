import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import { readFolder } from "../../web/app/read-folder.ts";
import { runNatively, writePack } from "./support/native.ts";
import { ARENA_FOLDER, failing, inFolder, passing, SCENARIO, zipOf } from "./support/packs.ts";
import { linkFragment } from "./support/playground.ts";
import { expect, test } from "./support/test.ts";

test("a PromptArena folder opens from the picker, and survives a reload", async ({ page, playground }) => {
  await playground.open();
  await playground.choose(() => playground.menu("Open", "A folder…"), ARENA_FOLDER);
  await expect(page.locator(".run-name")).toHaveText(["renewal"]);
  await expect(page.locator(".entry.move")).toContainText(/Renewed.*asking.*done/);
  await page.reload();
  await expect(playground.headline).toHaveText("1 passed, 0 failed");
});

test("a dropped folder opens, without its hidden files", async ({ playground }) => {
  await playground.open();
  await playground.drop(resolve(writePack({ ...failing, ".env": "KEY=secret" })));
  await expect(playground.headline).toHaveText("1 passed, 1 failed");
  await expect(playground.file("pack.yaml")).toBeVisible();
  await expect(playground.file(".env")).toHaveCount(0);
});

test("a zip of several suites offers each, and results point into the right one", async ({ page, playground }) => {
  await playground.open();
  await playground.pickFile(
    "both.zip",
    zipOf({ ...inFolder("a", readFolder(ARENA_FOLDER)), ...inFolder("b", failing) }),
  );
  await expect(page.locator(".run-name")).toHaveText(["renewal"]);
  await page.getByRole("combobox", { name: "Suite" }).selectOption("b/pack.yaml");
  await page.locator(".detail.chosen").getByRole("button").click();
  await expect(page.locator(".cm-activeLine")).toContainText("store: {refunds:");
  await page.reload();
  await expect(playground.headline).toHaveText("1 passed, 1 failed");
  await playground.file("b/pack.yaml").click();
  await playground.button("Delete").click();
  await expect(page.locator(".run-name")).toHaveText(["renewal"]);
});

test("a generated Arena config is a suite beside the original", async ({ page, playground }) => {
  const files = readFolder(ARENA_FOLDER);
  const config = files["config.arena.yaml"]?.replace("Renewed: done", "Renewed: done, Left: done") ?? "";
  await playground.openFiles({ ...files, "config.arena.yaml": config });
  await playground.button("Coverage").click();
  await playground.button("Generate scenarios for the missed transitions").click();
  const suite = page.getByRole("combobox", { name: "Suite" });
  await expect(page.locator(".generate")).toContainText("yours was not changed");
  await expect(suite).toHaveValue("config.arena.yaml");
  await expect(suite.getByRole("option")).toHaveText(["config.arena.yaml", "config.generated.yaml"]);
  await suite.selectOption("config.generated.yaml");
  await expect(page.getByText("Edits to the original config do not reach it.")).toBeVisible();
});

test("a pack as JSON opens from the picker", async ({ playground }) => {
  await playground.open();
  await playground.pickFile("desk.json", JSON.stringify({ format: 1, name: "desk", files: failing }));
  await expect(playground.headline).toHaveText("1 passed, 1 failed");
});

test("?pack= opens a zip", async ({ page, playground, site }) => {
  await page.route(`${site}files/desk.zip`, (route) => route.fulfill({ body: zipOf(inFolder("desk", failing)) }));
  await playground.open("?pack=files/desk.zip");
  await expect(playground.headline).toHaveText("1 passed, 1 failed");
});

test("the downloads are the edited pack, and the command line's own reports of it", async ({ playground }) => {
  await playground.openFiles(passing);
  await playground.retype("state_is: review", "- state_is: closed");
  await expect(playground.headline).toHaveText("1 passed, 1 failed");
  const unzipped = Object.entries(unzipSync(await playground.download("The pack, as a zip")));
  const out = runNatively(writePack(Object.fromEntries(unzipped.map(([path, bytes]) => [path, strFromU8(bytes)]))));
  for (const report of ["results.json", "report.html"]) {
    expect((await playground.download(report)).toString()).toBe(readFileSync(join(out, report), "utf8"));
  }
});

test("bad and oversized input is refused by name, and what was open stays", async ({ page, playground, site }) => {
  await playground.openFiles(passing);
  const spaces = " ".repeat(33 << 20);
  const files = [
    ["cut.zip", zipOf(passing).subarray(0, 200), "the zip is damaged"],
    ["huge.zip", zipOf({ "pack.yaml": spaces }), "over the limit of 32 MiB"],
    ["escape.zip", zipOf({ "../pack.yaml": "" }), "not a path inside the pack"],
    ["other.json", "[1, 2]", "list"],
    ["later.json", '{"format": 9, "runs": []}', "has format 9"],
  ] as const;
  for (const [name, content, reason] of files) {
    await playground.pickFile(name, content);
    await expect(playground.notice).toContainText(new RegExp(`Cannot open ${name}: .*${reason}`));
  }
  const links = [
    [linkFragment(failing).slice(0, -20), "cut short"],
    ["#pack=2.AAAA", "has format 2"],
    [linkFragment({ "pack.yaml": spaces }), "over the limit of 32 MiB"],
  ] as const;
  for (const [fragment, reason] of links) {
    await page.goto(site + fragment);
    await expect(playground.notice).toContainText(new RegExp(`Cannot open the link: .*${reason}`));
  }
  await expect(playground.headline).toHaveText("2 passed, 0 failed");
});

test("files with no suite say so", async ({ page, playground }) => {
  await playground.openFiles({ "notes.md": "Hello" });
  await expect(page.locator(".diagnostics")).toContainText("pack.yaml");
});

test("a pack's providers and HTTP tools are never called", async ({ page, playground, site, traffic }) => {
  const pack = {
    format: 1,
    name: "online",
    workflow: { entry: "a", states: { a: { prompt: "Help.", tools: ["fetch"] } } },
    tools: { fetch: { description: "Fetch.", parameters: { type: "object" }, http: { url: `${site}called/tool` } } },
    providers: { main: { api: "openai", model: "any", base_url: `${site}called/model` } },
  };
  await playground.openFiles({
    "pack.yaml": JSON.stringify(pack),
    "scenarios/live.yaml": "turns: [{user: Hi, expect: [{state_is: a}]}]",
    "scenarios/tool.yaml": "turns: [{user: Hi, model: [{call: {fetch: {}}}, {say: Done}], expect: [{state_is: a}]}]",
  });
  await expect(page.locator(".run")).toHaveCount(2);
  await expect(page.locator(".run.passed")).toHaveCount(0);
  expect(traffic.requests.filter((url) => url.includes("/called/"))).toEqual([]);
});

test("a folder, a zip and JSON leave out the same files, and list them", async ({ page, playground }) => {
  const { [SCENARIO]: red = "", ...others } = failing;
  const files = {
    ...others,
    "scenarios/out/target/red.yaml": red,
    ".env": "KEY=1",
    "node_modules/a.js": "",
    "out/results.json": "{}",
  };
  const ways = [
    () => playground.drop(resolve(writePack(files))),
    () => playground.choose(() => playground.menu("Open", "A folder…"), writePack(files)),
    () => playground.pickFile("pack.zip", zipOf(files)),
    () => playground.pickFile("pack.json", JSON.stringify({ format: 1, name: "pack", files })),
  ];
  await playground.open();
  for (const open of ways) {
    await playground.picker.selectOption("first-steps");
    await expect(playground.headline).toHaveText("1 passed, 0 failed");
    await open();
    await expect(playground.headline).toHaveText("1 passed, 1 failed");
    await expect(page.locator(".left-out li")).toContainText([".env", "node_modules", "out/results.json"]);
  }
});

test("a zip's symbolic link is followed, or listed if it leads outside", async ({ page, playground }) => {
  const { [SCENARIO]: red = "", ...others } = failing;
  const [UNIX, LINK_MODE] = [3, 0o120777 << 16];
  const link = (target: string) => [strToU8(target), { os: UNIX, attrs: LINK_MODE }] as [Uint8Array, object];
  const links = { [SCENARIO]: link("../common/red.txt"), "scenarios/far.yaml": link("../../far.yaml") };
  await playground.open();
  await playground.pickFile(
    "pack.zip",
    zipSync({ ...unzipSync(zipOf({ ...others, "common/red.txt": red })), ...links }),
  );
  await expect(playground.headline).toHaveText("1 passed, 1 failed");
  await expect(page.locator(".left-out")).toContainText("scenarios/far.yaml (a link to ../../far.yaml");
});

test("a dropped log becomes a scenario that passes", async ({ page, playground }) => {
  const call = { id: "1", function: { name: "track", arguments: '{"parcel": "P7"}' } };
  const messages = [
    { role: "user", content: "Where is P7?" },
    { role: "assistant", tool_calls: [call] },
    { role: "tool", tool_call_id: "1", content: "porch" },
    { role: "assistant", content: "On your porch." },
  ];
  await playground.open();
  await playground.drop(join(writePack({ "monday.jsonl": JSON.stringify({ messages }) }), "monday.jsonl"));
  await expect(playground.notice).toContainText("Imported 1 conversation");
  await expect(playground.editor).toContainText("Where is P7?");
  await expect(page.locator(".run.passed")).toContainText(["monday"]);
});

test("a composition runs, with its steps in the timeline and its branches in the coverage", async ({
  page,
  playground,
}) => {
  await playground.openFiles(readFolder("tests/browser/fixtures/composition"));
  await expect(playground.headline).toHaveText("1 passed, 0 failed");
  await expect(page.locator(".entry.step")).toContainText(["sort", "route", "apologise", "thank"]);
  await playground.button("Coverage").click();
  await expect(page.locator(".meter", { hasText: "Branches" })).toContainText("1 of 2");
});

test("several logs of any kind are taken at once, and adding none is no success", async ({ playground }) => {
  const log = (words: string) =>
    JSON.stringify({
      messages: [
        { role: "user", content: words },
        { role: "assistant", content: "Noted." },
      ],
    });
  const files = { "monday.ndjson": log("One"), "tuesday.yaml": log("Two") };
  const folder = writePack(files);
  await playground.openFiles(passing);
  const drop = () => playground.drop(Object.keys(files).map((name) => resolve(folder, name)));
  await drop();
  await expect(playground.notice).toContainText("Imported 2 conversations");
  await drop();
  await expect(playground.notice).toContainText("✕ Nothing was imported");
});

test("a video in a folder is left out, and the rest opens", async ({ page, playground }) => {
  await playground.open();
  await playground.drop(resolve(writePack({ ...failing, "demo.mp4": "\0".repeat(33 << 20) })));
  await expect(playground.headline).toHaveText("1 passed, 1 failed");
  await expect(page.locator(".left-out")).toContainText("demo.mp4 (not text)");
});
