// Runs suites, and returns their results.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findBinary } from "./binary.ts";

export interface Run {
  pack: string;
  scenario: string;
  verdict: "passed" | "failed" | "error" | "skipped";
  [field: string]: unknown;
}

export interface Results {
  passed: boolean;
  exitCode: number;
  /** What the command printed, with each failure. */
  output: string;
  runs: Run[];
  /** The whole of results.json. */
  data: Record<string, unknown>;
}

const EXIT_CODES_WITH_RESULTS = [0, 1, 3];

/**
 * Does what `runthrough run PATH FLAGS...` does, and leaves no file behind unless a flag names it. Rejects if a suite
 * does not load, a flag is wrong, or nothing ran.
 */
export async function run(path = ".", ...flags: string[]): Promise<Results> {
  const out = await mkdtemp(join(tmpdir(), "runthrough-"));
  try {
    const words = ["run", ...flags, "--ci", "--formats", "json", "--out", out, "--", path];
    const program = spawn(findBinary(), words, { stdio: ["ignore", "pipe", "pipe"] });
    let output = "";
    for (const pipe of [program.stdout, program.stderr])
      pipe.setEncoding("utf8").on("data", (text: string) => (output += text));
    const [exitCode] = (await once(program, "close")) as [number];
    if (!EXIT_CODES_WITH_RESULTS.includes(exitCode)) throw new Error(output);
    const data = JSON.parse(await readFile(join(out, "results.json"), "utf8")) as { runs: Run[] };
    return { passed: exitCode === 0, exitCode, output, runs: data.runs, data };
  } finally {
    await rm(out, { recursive: true });
  }
}
