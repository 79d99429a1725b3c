// An agent that streams its answer.
import { createInterface } from "node:readline";

import { openai } from "@ai-sdk/openai";
import { type ModelMessage, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const track = tool({
  description: "Find a parcel.",
  inputSchema: z.object({ parcel: z.string() }),
  execute: ({ parcel }) => ({ parcel, city: "Oslo" }),
});

const messages: ModelMessage[] = [];
for await (const line of createInterface({ input: process.stdin })) {
  messages.push({ role: "user", content: (JSON.parse(line) as { user: string }).user });
  const result = streamText({ model: openai("gpt-6-luna"), messages, tools: { track }, stopWhen: stepCountIs(5) });
  let reply = "";
  for await (const piece of result.textStream) reply += piece;
  messages.push(...(await result.response).messages);
  console.log(JSON.stringify({ reply }));
}
