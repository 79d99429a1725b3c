// Trunk's last hook: runs each example with the engine that was just built. The page shows that while the engine loads.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const site = process.env.TRUNK_STAGING_DIR;
if (site === undefined) throw new Error("Trunk runs this script; use scripts/web");
const read = (...path: string[]) => readFileSync(join(site, ...path));

const engine = (await import(`data:text/javascript;base64,${read("runner.js").toString("base64")}`)) as {
  initSync: (options: { module: Uint8Array }) => void;
  Runner: new () => { update: (request: string, changes: string) => string };
};
engine.initSync({ module: read("runner_bg.wasm") });

for (const name of JSON.parse(read("examples.json").toString()) as string[]) {
  const { files } = JSON.parse(read("examples", `${name}.json`).toString()) as { files: Record<string, string> };
  const update = new engine.Runner().update(JSON.stringify({ number: 1 }), JSON.stringify(Object.entries(files)));
  writeFileSync(join(site, "examples", `${name}.ran.json`), update);
}
