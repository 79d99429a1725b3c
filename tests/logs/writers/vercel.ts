// The Vercel AI SDK's messages, as a server keeps them and as a page does.
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

import { openai } from "@ai-sdk/openai";
import { type ModelMessage, readUIMessageStream, stepCountIs, streamText, tool, type UIMessage } from "ai";
import { z } from "zod";

const inputSchema = z.object({ order: z.string() });
const tools = {
  lookup: tool({ inputSchema, execute: ({ order }) => ({ order, total: 20 }) }),
  refund: tool({ inputSchema, execute: (): Promise<string> => Promise.reject(new Error("the gateway is down")) }),
};

const messages: ModelMessage[] = [];
const shown: UIMessage[] = [];
for await (const line of createInterface({ input: process.stdin })) {
  const text = (JSON.parse(line) as { user: string }).user;
  messages.push({ role: "user", content: text });
  shown.push({ id: `user-${String(shown.length)}`, role: "user", parts: [{ type: "text", text }] });
  const result = streamText({ model: openai("gpt-6-luna"), messages, tools, stopWhen: stepCountIs(5) });
  const place = shown.length;
  for await (const message of readUIMessageStream({ stream: result.toUIMessageStream() })) shown[place] = message;
  messages.push(...(await result.response).messages);
  console.log(JSON.stringify({ reply: await result.text }));
}
writeFileSync("../vercel.json", JSON.stringify(messages) + "\n");
writeFileSync("../vercel-ui.json", JSON.stringify(shown) + "\n");
