// Live runs with a judge, against a model on loopback.

import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";
import { test } from "@playwright/test";
import { BINARY, writePack } from "./native.ts";

/** Three trials, of which the judge fails the first. Returns the folder of the reports. */
export async function runJudgedTrials(): Promise<string> {
  let verdicts = 0;
  const verdict = () =>
    verdicts++ === 0 ? { score: 0, reasoning: "It names no day." } : { score: 1, reasoning: "Fine." };
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      const content = (body as { model: string }).model === "judge" ? JSON.stringify(verdict()) : "Soon.";
      response.end(JSON.stringify({ choices: [{ message: { role: "assistant", content }, finish_reason: "stop" }] }));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const provider = { api: "openai", base_url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
  const pack = writePack({
    "pack.yaml": JSON.stringify({
      format: 1,
      name: "judged",
      workflow: { entry: "desk", states: { desk: { prompt: "Help.", terminal: true } } },
      providers: { main: { ...provider, model: "agent" }, grader: { ...provider, model: "judge" } },
      judge: "grader",
    }),
    "scenarios/when.yaml": "{trials: 3, min_pass_rate: 0.6, turns: [{user: When, expect: [llm_judge: Names a day]}]}",
  });
  const out = test.info().outputPath("out");
  await promisify(execFile)(BINARY, ["run", pack, "--formats", "json,html", "--out", out], { env: {} }).finally(() =>
    server.close(),
  );
  return out;
}
