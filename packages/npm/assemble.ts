// Lays out the npm packages and packs them. `scripts/package` runs it with: VERSION PLATFORM BINARY OUT
import { execSync } from "node:child_process";
import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";

const WASM_FILES = ["runthrough-worker.js", "runthrough-worker.d.ts", "runthrough-worker_bg.wasm"];
const COMPILED = "target/npm-compiled";

const [version, platform, binary, out] = process.argv.slice(2);
if (!version || !platform || !binary || !out) throw new Error("use scripts/package");

/** `files` are copied to the package's top, a folder as its content. */
const pack = (manifest: object, files: string[]) => {
  const folder = resolve(out, "package");
  mkdirSync(folder, { recursive: true });
  for (const file of [...files, "LICENSE-MIT", "LICENSE-APACHE"]) {
    cpSync(file, file === COMPILED ? folder : join(folder, basename(file)), { recursive: true });
  }
  writeFileSync(
    join(folder, "package.json"),
    JSON.stringify({ ...manifest, version, license: "MIT OR Apache-2.0" }, null, 2),
  );
  execSync("npm pack --silent --pack-destination ..", { cwd: folder, stdio: "inherit" });
  rmSync(folder, { recursive: true });
};

const [os, cpu] = platform.split("-");
pack(
  {
    name: `@runthrough/${platform}`,
    description: `Runthrough's program for ${platform}`,
    os: [os],
    cpu: [cpu],
    preferUnplugged: true,
  },
  [binary],
);

// It does not name the platforms' packages. No registry has them, so `npm ci` would refuse the lock file.
rmSync(COMPILED, { recursive: true, force: true });
execSync(`npx tsc --project packages/npm --outDir ${COMPILED}`, { stdio: "inherit" });
pack(
  {
    name: "runthrough",
    description: "Regression tests for LLM agents that follow a workflow",
    type: "module",
    engines: { node: ">=20" },
    bin: { runthrough: "cli.js" },
    exports: { ".": "./index.js", "./vitest": "./vitest.js" },
    peerDependencies: { vitest: ">=3.1" },
    peerDependenciesMeta: { vitest: { optional: true } },
  },
  [COMPILED, "README.md"],
);

pack(
  {
    name: "@runthrough/wasm",
    description: "Runthrough's engine as WebAssembly",
    type: "module",
    exports: { ".": "./runthrough-worker.js", "./runthrough-worker_bg.wasm": "./runthrough-worker_bg.wasm" },
  },
  WASM_FILES.map((name) => join("dist", name)),
);
