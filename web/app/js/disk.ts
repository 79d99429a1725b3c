// The page's end of `runthrough ui`: the files on disk, and the native engine. `native/cli/ui` is the other end.
import { type Change, changesBetween, openFiles, setFile, type Texts } from "./open-files.ts";

/** A file that is gone has neither stamp nor text. */
interface Listing {
  name: string;
  left_out: string[];
  changes: { path: string; stamp: string | null; text: string | null }[];
}

export function isOnDisk(): boolean {
  return document.querySelector("meta[name=runthrough-ui]") !== null;
}

async function post(name: string, body: string, signal?: AbortSignal): Promise<Response> {
  const headers = { "content-type": "application/json" };
  const response = await fetch(`api/${name}`, { method: "POST", headers, body, signal }).catch(() => {
    throw new Error("`runthrough ui` does not answer");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** Has the command search a pack whose agent is in Python. Gives nothing for any other pack, which is the worker's. */
export async function searchOnDisk(method: string, project: string): Promise<string | undefined> {
  const { suite } = JSON.parse(project) as { suite: string | null };
  const answer = await (await post("search", JSON.stringify({ method, suite }))).text();
  return answer === "null" ? undefined : answer;
}

export class Disk {
  /** Each file as the editor's text is based on it. */
  readonly #base: Texts = new Map();
  readonly #stamps = new Map<string, string>();
  /** What the disk has in place of the base, for each file that was changed both there and here. */
  readonly #conflicts = new Map<string, string | null>();
  #syncing: Promise<unknown> = Promise.resolve();
  #running?: AbortController;

  /** Takes in what changed on disk, and saves what changed here. `apply` is given `Synced` of `disk.rs`. */
  sync(apply: (json: string) => void): Promise<void> {
    const synced = this.#syncing.then(async () => {
      const known = JSON.stringify(Object.fromEntries(this.#stamps));
      const { name, left_out, changes } = (await (await post("changes", known)).json()) as Listing;
      apply(JSON.stringify({ name, left_out, changes: this.#takeIn(changes), conflicts: [...this.#conflicts.keys()] }));
      await this.#save();
    });
    this.#syncing = Promise.allSettled([synced]);
    return synced;
  }

  /** Lets the next save overwrite the disk's text, which it returns. */
  resolve(path: string): string | undefined {
    const theirs = this.#conflicts.get(path) ?? null;
    this.#conflicts.delete(path);
    this.#rebase(path, theirs);
    return theirs ?? undefined;
  }

  isSaved(): boolean {
    return changesBetween(this.#base, openFiles).length === 0;
  }

  /** `onUpdate` is given each line of the answer. */
  async run(request: string, onUpdate: (json: string) => void): Promise<void> {
    this.stop();
    const { signal } = (this.#running = new AbortController());
    try {
      const lines = (await post("run", request, signal)).body?.pipeThrough(new TextDecoderStream()).getReader();
      let unfinished = "";
      for (
        let piece = await lines?.read();
        piece?.value !== undefined && !signal.aborted;
        piece = await lines?.read()
      ) {
        const finished = (unfinished + piece.value).split("\n");
        unfinished = finished.pop() ?? "";
        for (const line of finished) onUpdate(line);
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  stop(): void {
    this.#running?.abort();
  }

  /** The text of the latest `results.json`. */
  async results(): Promise<string> {
    return (await post("results", "{}")).text();
  }

  #takeIn(changes: Listing["changes"]): Change[] {
    const taken: Change[] = [];
    for (const { path, stamp, text } of changes) {
      if (stamp === null) this.#stamps.delete(path);
      else this.#stamps.set(path, stamp);
      const [base, mine] = [this.#base.get(path) ?? null, openFiles.get(path) ?? null];
      this.#conflicts.delete(path);
      if (text === base) continue;
      if (mine === base) {
        setFile(path, text ?? undefined);
        taken.push([path, text]);
      }
      if (mine === base || mine === text) this.#rebase(path, text);
      else this.#conflicts.set(path, text);
    }
    return taken;
  }

  async #save(): Promise<void> {
    // Removals go last, so that a rename which is refused loses no file.
    for (const [path, text] of changesBetween(this.#base, openFiles).reverse()) {
      if (this.#conflicts.has(path)) continue;
      const answer = await post("save", JSON.stringify({ path, text, before: this.#base.get(path) ?? null }));
      const { newer } = (await answer.json()) as { newer?: { text: string | null } };
      if (newer) this.#conflicts.set(path, newer.text);
      else this.#rebase(path, text);
    }
  }

  #rebase(path: string, text: string | null): void {
    if (text === null) this.#base.delete(path);
    else this.#base.set(path, text);
  }
}
