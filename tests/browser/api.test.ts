// The JavaScript API, from Node.

import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { initSync, report, run } from "../../dist/runthrough-worker.js";
import { readFolder } from "../../web/app/read-folder.ts";
import { runNatively } from "./support/native.ts";
import { failing, passing } from "./support/packs.ts";

initSync({ module: readFileSync("dist/runthrough-worker_bg.wasm") });

const foldersIn = (parent: string) =>
  (existsSync(parent) ? readdirSync(parent, { withFileTypes: true }) : [])
    .filter((entry) => entry.isDirectory())
    .map((entry) => join(parent, entry.name));
const examples = JSON.parse(readFileSync("dist/examples.json", "utf8")) as string[];
const packs = foldersIn("packs").filter((folder) => examples.some((name) => folder === join("packs", name)));
const conformance = ["suites", "false-greens"].flatMap((group) => foldersIn(`../shared/conformance/${group}`));

for (const folder of [
  ...packs,
  ...foldersIn("web/app/examples"),
  ...foldersIn("tests/browser/fixtures"),
  ...conformance,
]) {
  test(`wasm and native write the same results.json for ${folder}`, () => {
    const native = join(runNatively(folder, "json"), "results.json");
    const { results, diagnostics } = run(readFolder(folder));
    expect(results).toBe(existsSync(native) ? readFileSync(native, "utf8") : null);
    expect(diagnostics.some(({ severity }) => severity === "error")).toBe(results === null);
  });
}

test("a suite that does not load gives diagnostics with positions, and no results", () => {
  const { results, diagnostics } = run({ ...passing, "scenarios/bad.yaml": "turns: []\nexpekt: []\n" });
  expect(results).toBeNull();
  expect(diagnostics).toContainEqual(
    expect.objectContaining({
      severity: "error",
      at: { file: "scenarios/bad.yaml", line: 2, column: 1, length: 6, excerpt: "expekt: []" },
    }),
  );
});

test("integers past 2^53 stay whole", () => {
  const pack = passing["pack.yaml"]?.replace("{refunds: []}", "{refunds: [], serial: 9007199254740993}") ?? "";
  expect(run({ ...passing, "pack.yaml": pack }).results).toContain('"serial":9007199254740993');
});

test("results become a report", () => {
  expect(report(run(failing).results ?? "")).toContain("1 passed, 1 failed");
});

test("wrong arguments are refused by name", () => {
  expect(() => run({ "pack.yaml": 1 } as never)).toThrow(/files/);
  expect(() => run(passing, { sweet: "pack.yaml" } as never)).toThrow(/sweet/);
  expect(() => report({} as never)).toThrow(/must be the text/);
  expect(() => report("{}")).toThrow(/not a Runthrough results file/);
  expect(run(passing, { suite: "other/pack.yaml" }).diagnostics[0]?.message).toContain("other/pack.yaml");
});

test("a path may start with ./", () => {
  const dotted = Object.entries(passing).map(([path, text]) => [`./${path}`, text] as const);
  expect(run(Object.fromEntries(dotted)).results).toBe(run(passing).results);
});

test("the example in the docs runs", () => {
  const example = /## In a web page.*?```js\n(.*?)```/s.exec(readFileSync("docs/packages.md", "utf8"))?.[1];
  expect(execFileSync(process.execPath, ["--input-type=module"], { input: example, encoding: "utf8" })).toBe(
    "passed\n",
  );
});
