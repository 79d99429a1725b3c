// The Web Worker: answers each request with one call of the engine.

import init, { Playground, report, run } from "./runthrough-worker.js";

const progress = (done: number, total: number) => {
  reply({ kind: "progress", done, total });
};

const methods = {
  run,
  report,
  schemas: () => JSON.parse(Playground.schemas()) as unknown,
  previewTurn: (project: string, turn: string) => Playground.previewTurn(project, turn),
  appendTurn: (project: string, turn: string) => Playground.appendTurn(project, turn),
  generate: (project: string) => Playground.generate(project),
  mutate: (project: string) => Playground.mutate(project, progress),
  diff: (baseline: string, results: string) => Playground.diff(baseline, results),
};

export interface Request {
  method: keyof typeof methods;
  args: unknown[];
}

export type Reply =
  | { kind: "loaded" }
  | { kind: "progress"; done: number; total: number }
  | { kind: "value"; value: unknown }
  /** After a fatal error the worker's memory cannot be trusted. */
  | { kind: "error"; message: string; fatal: boolean };

function reply(message: Reply): void {
  postMessage(message);
}

const loading = init().then(() => {
  reply({ kind: "loaded" });
});

async function answer({ method, args }: Request): Promise<void> {
  try {
    await loading;
    reply({ kind: "value", value: (methods[method] as (...args: unknown[]) => unknown)(...args) });
  } catch (error) {
    // The engine refuses input with a plain Error; a trap, a full stack and a failed download are subclasses.
    if (error instanceof Error && error.name === "Error")
      reply({ kind: "error", message: error.message, fatal: false });
    else reply({ kind: "error", message: `the engine stopped (${String(error)})`, fatal: true });
  }
}

onmessage = ({ data }: MessageEvent<Request>) => void answer(data);
