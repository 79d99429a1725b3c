// A shop's logs, and the rules that they are held to.

import { join } from "node:path";

import { test } from "@playwright/test";

import { runNatively, runthrough, writePack } from "./native.ts";
import type { Files } from "./playground.ts";

const PACK = `format: 1
name: shop
invariants:
  - {name: look first, tool: refund, only_after: lookup_order}
  - {name: ask first, tool: refund, user_said: '(?i)\\byes\\b'}
  - {name: one refund an order, tool: refund, at_most: 1, per: order}
  - {name: one coupon, tool: send_coupon, at_most: 1}
`;

/** Every how manieth conversation goes wrong in each way; 0 for none. */
export interface Slips {
  unlooked: number;
  unasked: number;
  twice: number;
}

function conversation(number: number, slips: Slips): unknown[] {
  const [order, messages] = [`A-${1000 + number}`, [] as unknown[]];
  const has = (slip: keyof Slips) => slips[slip] > 0 && number % slips[slip] === 0;
  const say = (role: string, content: string) => messages.push({ role, content });
  const call = (name: string, parameters: object, result: object) => {
    const id = `call-${messages.length}`;
    messages.push(
      { role: "assistant", tool_calls: [{ id, function: { name, arguments: JSON.stringify(parameters) } }] },
      { role: "tool", tool_call_id: id, content: JSON.stringify(result) },
    );
  };
  say("user", `The kettle from order ${order} leaks.`);
  if (!has("unlooked")) {
    const lines = [{ item: "kettle", price: 42, tags: ["kitchen", "steel"] }];
    call("lookup_order", { order }, { order, customer: { id: number, tier: "gold" }, lines });
  }
  say("assistant", "Sorry about that. Shall I refund $42?");
  say("user", has("unasked") ? "Let me think about it." : "Yes, please.");
  for (let times = has("twice") ? 3 : 1; times > 0; times--) call("refund", { order, amount: 42 }, { status: "paid" });
  say("assistant", "Done. Your $42 is on its way.");
  if (number % 4 === 0) {
    say("user", "Thanks. Anything for the trouble?");
    call("send_coupon", { percent: 10 }, { code: `SORRY-${number}` });
    say("assistant", "A coupon is in your inbox.");
  }
  return messages;
}

/** A site of five entries, `day 1` to `day 5`. `look first` breaks from day 4 on, and `ask first` on days 2 and 4. */
export function shopSite(): string {
  const site = test.info().outputPath("site");
  for (const day of [1, 2, 3, 4, 5]) {
    const pack = writePack(shopLogs(12, { unlooked: day < 4 ? 0 : 5, unasked: day % 2 === 0 ? 12 : 0, twice: 0 }));
    runthrough("site", site, join(runNatively(pack, "json"), "results.json"), "--label", `day ${day}`);
  }
  return site;
}

export function shopLogs(count: number, slips: Slips = { unlooked: 7, unasked: 10, twice: 15 }): Files {
  const lines = Array.from({ length: count }, (_, index) =>
    JSON.stringify({ messages: conversation(index + 1, slips) }),
  );
  return {
    "pack.yaml": PACK,
    "scenarios/production.yaml":
      "transcript: {files: logs/*.jsonl}\ntags: [nightly]\nexpect:\n  - no_tool_errors: true\n",
    "logs/monday.jsonl": lines.join("\n") + "\n",
  };
}
