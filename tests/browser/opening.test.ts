import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import { readFolder } from "../../web/app/read-folder.ts";
import { runNatively, writePack } from "./support/native.ts";
import { ARENA_FOLDER, failing, passing } from "./support/packs.ts";
import { type Files, linkFragment } from "./support/playground.ts";
import { expect, test } from "./support/test.ts";

const inFolder = (folder: string, files: Files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));
const zipOf = (files: Files) =>
  Buffer.from(zipSync(Object.fromEntries(Object.entries(files).map(([path, text]) => [path, strToU8(text)]))));

test("a PromptArena folder opens from the picker, and survives a reload", async ({ page, playground }) => {
  await playground.open();
  await playground.choose(() => playground.menu("Open", "A folder…"), ARENA_FOLDER);
  await expect(page.locator(".run-name")).toHaveText(["renewal"]);
  await expect(page.locator(".event.transition")).toContainText(/asking.*Renewed.*done/);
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
  await page.locator(".first-fault").getByRole("button").click();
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
  await expect(suite).toHaveValue("config.generated.yaml");
  await expect(suite.getByRole("option")).toHaveText(["config.arena.yaml", "config.generated.yaml"]);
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
    ["other.json", "[1, 2]", "not a Runthrough results file"],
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

test("an address that is not there is named, and an example opens instead", async ({ playground, traffic }) => {
  await playground.open("?report=missing.json");
  await expect(playground.notice).toContainText("Cannot open missing.json: the server answered 404");
  expect(traffic.errors.splice(0)).toEqual([expect.stringContaining("404")]);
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
