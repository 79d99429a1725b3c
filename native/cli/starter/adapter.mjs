// Joins your agent to Runthrough.
import { serve } from "runthrough";

await serve(async (turn) => {
  // Replace this with a call of your agent. Its OpenAI, Anthropic or Gemini client needs no change.
  const body = JSON.stringify({ model: "any", messages: turn.messages });
  const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: "POST", body });
  const reply = (await response.json()).choices[0].message.content;

  // To check more than words, add `store` (your business data) or `path` (the states entered).
  return { reply };
});
