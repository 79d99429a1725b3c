#!/usr/bin/env node
// The `runthrough` command.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { findBinary } from "./binary.ts";

const SIGNALLED = 128;

try {
  const program = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
  // The program stops its agents before it ends.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => program.kill(signal));
  program.on("error", refuse);
  program.on("exit", (code, signal) => (process.exitCode = code ?? SIGNALLED + constants.signals[signal ?? "SIGKILL"]));
} catch (error) {
  refuse(error);
}

/** An uncaught error would exit 1, which means that a run failed. */
function refuse(error: unknown): void {
  console.error(`error: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 2;
}
