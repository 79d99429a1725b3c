// The OpenAI Agents SDK for JavaScript.
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import process from "node:process";
import { gzipSync } from "node:zlib";

import { Agent, run, setTracingDisabled, tool, user } from "@openai/agents";
import { z } from "zod";

// Its default processor uploads.
setTracingDisabled(true);

const parameters = z.object({ order: z.string() });
const lookup = tool({
  name: "lookup",
  description: "Find an order.",
  parameters,
  execute: ({ order }) => {
    if (order !== "A1") throw new Error("no such order");
    return { order, total: 20 };
  },
});
const refund = tool({
  name: "refund",
  description: "Pay an order back.",
  parameters,
  needsApproval: true,
  execute: ({ order }) => ({ paid: order }),
});
const clerk = new Agent({ name: "clerk", instructions: "Give prices." }).asTool({ toolName: "ask_clerk" });
const billing = new Agent({ name: "billing", instructions: "Refund orders.", tools: [clerk, refund] });
const triage = new Agent({ name: "triage", instructions: "Find orders.", tools: [lookup], handoffs: [billing] });

let last = { lastAgent: triage, history: [] };

async function play(step) {
  if (!step.user) last.state[step.approves ? "approve" : "reject"](last.interruptions[0]);
  last = await (step.user ? run(last.lastAgent, [...last.history, user(step.user)]) : run(last.lastAgent, last.state));
  if (step.wants_title) await run(new Agent({ name: "titles", instructions: "Write a title." }), step.user);
}

await once(process.stdin, "data");
for (const step of JSON.parse(readFileSync("talk.json", "utf8"))) {
  for (let left = step.times ?? 1; left > 0; left--) await play(step);
}
writeFileSync("../agents-sdk.javascript-items.json.gz", gzipSync(JSON.stringify(last.history)));
process.stdout.write('{"reply": "Saved."}\n');
