// The Vercel AI SDK. The argument names the instrumentation.
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import process from "node:process";
import { gzipSync } from "node:zlib";

import { openai } from "@ai-sdk/openai";
import { OpenInferenceSimpleSpanProcessor } from "@arizeai/openinference-vercel";
import { JsonTraceSerializer } from "@opentelemetry/otlp-transformer";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { createSpanProcessor } from "@traceloop/node-server-sdk";
import { generateText, hasToolCall, stepCountIs, tool } from "ai";
import { z } from "zod";

const instrumentation = process.argv[2];
const exporter = new InMemorySpanExporter();
const processors = {
  spans: () => new SimpleSpanProcessor(exporter),
  openinference: () => new OpenInferenceSimpleSpanProcessor({ exporter }),
  openllmetry: () => createSpanProcessor({ exporter, disableBatch: true, allowedInstrumentationLibraries: ["desk"] }),
};
const provider = new NodeTracerProvider({ spanProcessors: [processors[instrumentation]()] });
provider.register();

const ask = (functionId, settings) =>
  generateText({
    model: openai.chat("gpt-5.4-mini"),
    stopWhen: [stepCountIs(5), hasToolCall("transfer_to_billing")],
    experimental_telemetry: { isEnabled: true, functionId },
    ...settings,
  });

const inputSchema = z.object({ order: z.string() });
const lookup = async ({ order }) => {
  if (order !== "A1") throw new Error("no such order");
  return { order, total: 20 };
};
const agents = {
  triage: {
    system: "Find orders.",
    tools: {
      lookup: tool({ inputSchema, execute: lookup }),
      transfer_to_billing: tool({ inputSchema: z.object({}), execute: () => "Transferred." }),
    },
  },
  billing: {
    system: "Refund orders.",
    tools: {
      ask_clerk: tool({
        inputSchema: z.object({ input: z.string() }),
        execute: async ({ input }) => (await ask("clerk", { system: "Give prices.", prompt: input })).text,
      }),
      refund: tool({ inputSchema, needsApproval: true, execute: ({ order }) => ({ paid: order }) }),
    },
  },
};

const messages = [];
let agent = "triage";

async function answer() {
  const result = await ask(agent, { ...agents[agent], messages });
  messages.push(...result.response.messages);
  if (result.toolCalls.some((call) => call.toolName === "transfer_to_billing")) {
    agent = "billing";
    await answer();
  }
}

async function play(step) {
  const approvalId = messages.at(-1)?.content.at(-1).approvalId;
  const decision = { type: "tool-approval-response", approvalId, approved: step.approves };
  messages.push(step.user ? { role: "user", content: step.user } : { role: "tool", content: [decision] });
  await answer();
  if (step.wants_title) await ask("titles", { system: "Write a title.", prompt: `Name this chat: ${step.user}` });
}

// Stack traces name files.
const save = (name, text) => {
  writeFileSync(`../vercel.${name}.json.gz`, gzipSync(text.replace(/(?:file:\/\/)?(?:\/[\w.@-]+)+\/(?=[\w-]+\.m?js)/g, "")));
};

await once(process.stdin, "data");
for (const step of JSON.parse(readFileSync("talk.json", "utf8"))) {
  for (let left = step.times ?? 1; left > 0; left--) {
    await provider.getTracer("desk").startActiveSpan("POST /chat", { attributes: { "session.id": "s1" } }, async (span) => {
      await play(step);
      span.end();
    });
  }
}
await provider.forceFlush();
save(instrumentation, new TextDecoder().decode(JsonTraceSerializer.serializeRequest(exporter.getFinishedSpans())));
if (instrumentation === "spans") save("messages", JSON.stringify(messages));
process.stdout.write('{"reply": "Saved."}\n');
