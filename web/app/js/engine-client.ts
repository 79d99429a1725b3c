// The page's end of a worker that runs the engine.

import { isOnDisk, searchOnDisk } from "./disk.ts";
import { changesBetween, openFiles, type Texts } from "./open-files.ts";
import type { Reply, Request } from "./serve.ts";

/** A stale call gets this long to finish before its worker is replaced, which costs about as much. */
const PATIENCE_MS = 400;
const SEARCHES = ["explore", "generate", "mutate"];

interface Call {
  request: Request;
  resolve: (value: unknown) => void;
  reject: (message: string) => void;
  onProgress?: (done: number, total: number) => void;
}

/** Only the latest call counts: an earlier one that has not answered resolves to `undefined`. */
export class EngineClient {
  readonly #script: string;
  #worker?: Worker;
  /** The files that the worker has. */
  #sent: Texts = new Map();
  #loaded = false;
  #running?: Call;
  #waiting?: Call;
  #replacement?: ReturnType<typeof setInterval>;
  /** The search that the command is making. */
  #search?: Pick<Call, "resolve" | "reject">;

  constructor(script: string) {
    this.#script = script;
  }

  call(method: string, args: string[], onProgress?: Call["onProgress"]): Promise<unknown> {
    if (!isOnDisk() || !SEARCHES.includes(method)) return this.#callWorker(method, args, onProgress);
    return new Promise((resolve, reject) => {
      this.cancel();
      const search = (this.#search = { resolve, reject });
      searchOnDisk(method, args[0] ?? "{}").then(
        (answer) => {
          if (this.#search !== search) return;
          this.#search = undefined;
          resolve(answer ?? this.#callWorker(method, args, onProgress));
        },
        (error: unknown) => {
          search.reject(error instanceof Error ? error.message : String(error));
        },
      );
    });
  }

  #callWorker(method: string, args: string[], onProgress?: Call["onProgress"]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.cancel();
      this.#waiting = { request: { method, args }, resolve, reject, onProgress };
      if (!this.#running) this.#startNext();
    });
  }

  cancel(): void {
    this.#search?.resolve(undefined);
    this.#search = undefined;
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
    if (!this.#running) return;
    const { method, args } = this.#running.request;
    if (method === "update") {
      args.push(JSON.stringify(changesBetween(this.#sent, openFiles)));
      this.#sent = new Map(openFiles);
    }
    (this.#worker ??= this.#startWorker()).postMessage({ method, args });
  }

  #startWorker(): Worker {
    const worker = new Worker(new URL(this.#script, import.meta.url), { type: "module" });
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
    this.#sent = new Map();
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
