// The command line, and packs on disk for it.

import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { test } from "@playwright/test";
import type { Files } from "./playground.ts";

export const BINARY = resolve(process.env.RUNTHROUGH ?? "target/release/runthrough");

/** Writes the files to a folder of the current test's own, and returns it. */
export function writePack(files: Files, name = "pack"): string {
  const folder = test.info().outputPath(name);
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return folder;
}

/** Runs the command with no keys, and returns its exit code. */
export function runthrough(...words: string[]): number | null {
  const { error, status } = spawnSync(BINARY, words, { stdio: "ignore", env: {} });
  if (error) throw error;
  return status;
}

/** Runs the suite in `folder` as the playground does, with no keys or network, and returns the folder of its reports. */
export function runNatively(folder: string, formats = "json,html"): string {
  const out = test.info().outputPath("out");
  runthrough("run", folder, "--ci", "--offline", "--formats", formats, "--out", out);
  return out;
}
