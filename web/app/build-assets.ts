// Trunk's build hook: bundles the page's scripts, and writes the example packs and the manual beside them.

import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";
import { writeManual } from "./manual.ts";
import { readFolder } from "./read-folder.ts";

const site = process.env.TRUNK_STAGING_DIR;
if (site === undefined) throw new Error("Trunk runs this script; use scripts/web");

await build({
  entryPoints: ["bridge", "worker", "run-worker"].map((name) => `web/app/js/${name}.ts`),
  outdir: site,
  bundle: true,
  format: "esm",
  target: "es2022",
  minify: process.env.TRUNK_PROFILE === "release",
  external: ["./runthrough-worker.js", "./runner.js"],
});

writeManual(join(site, "manual"));

/** A browser cannot start an outside agent or an MCP server. */
const runsInBrowser = (folder: string) =>
  existsSync(join(folder, "pack.yaml")) && !/^(agent|mcp):/m.test(readFileSync(join(folder, "pack.yaml"), "utf8"));

const folders = ["packs", "web/app/examples"].flatMap((parent) =>
  readdirSync(parent).map((name) => join(parent, name)),
);
const examples = folders.filter(runsInBrowser).sort();
mkdirSync(join(site, "examples"), { recursive: true });
for (const folder of examples) {
  const bundle = { format: 1, name: basename(folder), files: readFolder(folder) };
  writeFileSync(join(site, "examples", `${bundle.name}.json`), JSON.stringify(bundle));
}
writeFileSync(join(site, "examples.json"), JSON.stringify(examples.map((folder) => basename(folder))));
