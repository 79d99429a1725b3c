// What both Web Workers do: answer each request with one call of their module.

export interface Request {
  method: string;
  /** A JSON text for each. */
  args: string[];
}

export type Reply =
  | { kind: "loaded" }
  | { kind: "progress"; done: number; total: number }
  | { kind: "value"; value: string }
  /** After a fatal error the worker's memory cannot be trusted. */
  | { kind: "error"; message: string; fatal: boolean };

export function reply(message: Reply): void {
  postMessage(message);
}

export function serve(module: Promise<unknown>, call: (request: Request) => string): void {
  const loading = module.then(() => {
    reply({ kind: "loaded" });
  });
  const answer = async (request: Request) => {
    try {
      await loading;
      reply({ kind: "value", value: call(request) });
    } catch (error) {
      // The engine refuses input with a plain Error; a trap, a full stack and a failed download are subclasses.
      if (error instanceof Error && error.name === "Error")
        reply({ kind: "error", message: error.message, fatal: false });
      else reply({ kind: "error", message: `the engine stopped (${String(error)})`, fatal: true });
    }
  };
  onmessage = ({ data }: MessageEvent<Request>) => void answer(data);
}
