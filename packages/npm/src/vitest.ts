// Makes a Vitest test of each scenario and service check.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { afterAll, describe, test } from "vitest";
import { findBinary } from "./binary.ts";

export interface Options {
  /** Fail a scenario if it, or a judge check in it, is skipped. */
  denySkips?: boolean;
  denyWarnings?: boolean;
  /** Forbid the network; live runs are skipped. */
  offline?: boolean;
  /** Also send scripted and recorded scenarios to the provider. */
  live?: boolean;
  /** Record again what is missing or stale. */
  record?: boolean;
}

type Loaded = { error: string } | { tests: { id: unknown; suite: string; name: string }[]; warnings: string[] };

interface Ending {
  outcome: "passed" | "failed" | "skipped";
  text: string;
}

/** A pack bounds its own waits. */
const NO_TIMEOUT = 0;

/** Await it at the top of a test file. `path` is a pack, an Arena config or a folder to search. */
export async function testPacks(path = ".", options: Options = {}): Promise<void> {
  const given = Object.entries(options).filter(([, isOn]) => isOn);
  const switches = given.map(([name]) => name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`));
  const program = spawn(findBinary(), ["test-server", ...switches], { stdio: ["pipe", "pipe", "inherit"] });
  const answers = createInterface({ input: program.stdout })[Symbol.asyncIterator]();
  const ask = async (request: object): Promise<unknown> => {
    program.stdin.write(`${JSON.stringify(request)}\n`);
    const answer = await answers.next();
    if (answer.done) throw new Error("runthrough ended before it answered");
    return JSON.parse(answer.value);
  };

  const loaded = (await ask({ load: path })) as Loaded;
  if ("error" in loaded) {
    program.stdin.end();
    throw failure(loaded.error);
  }
  const outcomes = new Set<Ending["outcome"]>();
  afterAll(() => {
    program.stdin.end();
    if (outcomes.size === 1 && outcomes.has("skipped")) throw failure("nothing ran, as every scenario was skipped");
  });
  for (const warning of loaded.warnings) console.warn(warning);
  const bySuite = new Map(loaded.tests.map(({ suite }) => [suite, [] as typeof loaded.tests]));
  for (const one of loaded.tests) bySuite.get(one.suite)?.push(one);
  for (const [suite, tests] of bySuite) {
    describe(suite, () => {
      // Some faults show only in all of a suite's runs together.
      afterAll(async () => {
        const { outcome, text } = (await ask({ close: tests[0]?.id })) as Ending;
        if (outcome === "failed") throw failure(text);
        if (text) console.warn(text);
      }, NO_TIMEOUT);
      for (const { id, name } of tests) {
        test(name, { timeout: NO_TIMEOUT }, async (context) => {
          const { outcome, text } = (await ask({ run: id })) as Ending;
          outcomes.add(outcome);
          if (outcome === "skipped") context.skip(text);
          if (outcome !== "passed") throw failure(text);
          if (text) console.warn(text);
        });
      }
    });
  }
}

/** The text shows the user's own line, and a stack would show only ours. */
function failure(text: string): Error {
  return Object.assign(new Error(`\n${text}`), { stack: "" });
}
