// The page's end of a worker that runs the engine.

import type { Reply, Request } from "./worker.ts";

/** A stale call gets this long to finish before its worker is replaced, which costs about as much. */
const PATIENCE_MS = 400;

interface Call {
  request: Request;
  resolve: (value: unknown) => void;
  reject: (message: string) => void;
  onProgress?: (done: number, total: number) => void;
}

/** Only the latest call counts: an earlier one that has not answered resolves to `undefined`. */
export class EngineClient {
  #worker?: Worker;
  #loaded = false;
  #running?: Call;
  #waiting?: Call;
  #replacement?: ReturnType<typeof setInterval>;

  call(method: Request["method"], args: unknown[], onProgress?: Call["onProgress"]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.cancel();
      this.#waiting = { request: { method, args }, resolve, reject, onProgress };
      if (!this.#running) this.#startNext();
    });
  }

  cancel(): void {
    this.#waiting?.resolve(undefined);
    this.#waiting = undefined;
    if (!this.#running) return;
    this.#running.resolve(undefined);
    this.#running.onProgress = undefined;
    this.#replacement ??= setInterval(() => {
      // Replacing a worker that is still downloading the engine would only start the download again.
      if (!this.#loaded) return;
      this.#stopWorker();
      this.#startNext();
    }, PATIENCE_MS);
  }

  /** Ends the worker for good. */
  close(): void {
    this.cancel();
    this.#stopWorker();
    this.#startNext();
  }

  #startNext(): void {
    clearInterval(this.#replacement);
    this.#replacement = undefined;
    this.#running = this.#waiting;
    this.#waiting = undefined;
    if (this.#running) (this.#worker ??= this.#startWorker()).postMessage(this.#running.request);
  }

  #startWorker(): Worker {
    const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    worker.onmessage = ({ data }: MessageEvent<Reply>) => {
      this.#handle(data);
    };
    worker.onerror = () => {
      this.#handle({ kind: "error", message: "the engine could not be loaded; reload the page", fatal: true });
    };
    return worker;
  }

  #stopWorker(): void {
    this.#worker?.terminate();
    this.#worker = undefined;
    this.#loaded = false;
  }

  #handle(reply: Reply): void {
    switch (reply.kind) {
      case "loaded":
        this.#loaded = true;
        return;
      case "progress":
        this.#running?.onProgress?.(reply.done, reply.total);
        return;
      case "value":
        this.#running?.resolve(reply.value);
        break;
      case "error":
        this.#running?.reject(reply.message);
        if (reply.fatal) this.#stopWorker();
    }
    this.#startNext();
  }
}
