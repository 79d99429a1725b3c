// The agent's end of the line protocol.
import { createInterface } from "node:readline";

export interface Turn<State = Record<string, unknown>> {
  /** Null in a turn in which the agent speaks first, or a person decides. */
  user: string | null;
  /** The decisions on calls that wait, with `arguments` if they were edited. */
  approvals: { id: string; approved: boolean; arguments?: Record<string, unknown> }[];
  session: string;
  /** The scenario's clock, if it has one. */
  now: string | null;
  /** The store and the state in which the scenario starts. */
  store: unknown;
  start: string | null;
  /** The session's messages, with this turn's last. */
  messages: { role: "user" | "assistant"; content: string }[];
  /** Yours to fill. It is the same in each turn of a session, and empty in the next session. */
  state: Partial<State>;
}

export type Answer =
  | string
  | {
      reply: string;
      path?: string[];
      whole_path?: string[];
      tool_calls?: { name: string; arguments?: unknown; result?: unknown; error?: unknown; state?: string }[];
      awaiting?: { id: string; name: string; arguments?: unknown }[];
      store?: unknown;
      completed?: boolean;
    };

type Sent = Pick<Turn, "session"> & Partial<Pick<Turn, "user" | "approvals" | "now" | "store" | "start">>;

const writeAnswer = process.stdout.write.bind(process.stdout);

function sendPrintsToStandardError(): void {
  process.stdout.write = process.stderr.write.bind(process.stderr);
}

// An agent's modules may print as they are imported, long before `serve` is called.
if (process.env.RUNTHROUGH_AGENT) sendPrintsToStandardError();
delete process.env.RUNTHROUGH_AGENT;

/** Calls `agent` for each turn, until Runthrough has no more. An error ends the process, and so the run. */
export async function serve<State = Record<string, unknown>>(
  agent: (turn: Turn<State>) => Answer | Promise<Answer>,
): Promise<void> {
  sendPrintsToStandardError();
  let session: Omit<Turn<State>, "user" | "approvals" | "now"> | undefined;
  for await (const line of createInterface({ input: process.stdin })) {
    const {
      session: id,
      user = null,
      approvals = [],
      now = null,
      store = null,
      start = null,
    } = JSON.parse(line) as Sent;
    if (session?.session !== id) session = { session: id, store, start, messages: [], state: {} };
    if (user !== null) session.messages.push({ role: "user", content: user });
    const given = (await agent({ ...session, user, approvals, now, messages: [...session.messages] })) as
      Answer | undefined;
    const answer = typeof given === "string" ? { reply: given } : given;
    if (!answer) throw new TypeError("the function given to `serve` must return text or an object");
    session.messages.push({ role: "assistant", content: answer.reply });
    writeAnswer(`${JSON.stringify(answer)}\n`);
  }
}
