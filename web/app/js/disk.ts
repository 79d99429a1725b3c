// The page's end of `runthrough ui`: the files on disk, and the native engine. `native/cli/ui` is the other end.
import { type Draft, Drafts } from "./drafts.ts";
import { type Change, changesBetween, openFiles, setFile, type Texts } from "./open-files.ts";

const SILENT = "`runthrough ui` does not answer";

/** A file that is gone has neither stamp nor text. */
interface Listing {
  id: string;
  name: string;
  revision: number;
  left_out: string[];
  changes: { path: string; stamp: string | null; text: string | null }[];
}

/** `Saved` of `saving.rs`. */
type Saved =
  | { outcome: "done" }
  | { outcome: "conflict"; theirs: string | null; diff: string }
  | { outcome: "refused"; reason: string };

export function isOnDisk(): boolean {
  return document.querySelector("meta[name=runthrough-ui]") !== null;
}

async function post(name: string, body: string, signal?: AbortSignal): Promise<Response> {
  const headers = { "content-type": "application/json" };
  const response = await fetch(`api/${name}`, { method: "POST", headers, body, signal }).catch(() => {
    throw new Error(SILENT);
  });
  if (response.status === 403) throw new Error("`runthrough ui` was started again, so open its new address");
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
  /** The path on the disk of each file that was renamed here, by its new path. */
  readonly #moves = new Map<string, string>();
  /** What the server said to each edit that it did not write. */
  #unsaved = new Map<string, Saved>();
  #drafts?: Drafts;
  #syncing: Promise<unknown> = Promise.resolve();
  #running?: AbortController;

  /** Saves what changed here, and takes in what changed on disk. `apply` is given `Synced` of `disk.rs`. */
  async sync(apply: (json: string) => void): Promise<void> {
    this.#keepDrafts();
    const synced = this.#syncing.then(async () => {
      await this.#save();
      const known = Object.fromEntries([...this.#base.keys()].map((path) => [path, this.#stamps.get(path) ?? ""]));
      const listing = (await (await post("changes", JSON.stringify(known))).json()) as Listing;
      const taken = this.#takeIn(listing.changes);
      const changes = this.#drafts ? taken : this.#adoptDrafts(listing.id);
      const unsaved = [...this.#unsaved].map(([path, saved]) => ({ path, ...saved }));
      apply(JSON.stringify({ ...listing, changes, unsaved }));
    });
    this.#syncing = Promise.allSettled([synced]);
    await synced.catch((error: unknown) => {
      const reason = error instanceof Error ? error.message : String(error);
      const fate = this.#keepDrafts()
        ? "keeps them, and saves them when it can"
        : "has no room for them, so keep this tab open";
      throw new Error(`${reason}. This browser ${fate}`);
    });
    this.#keepDrafts();
  }

  /** Lets the next save overwrite the disk's text, which it returns. */
  resolve(path: string): string | undefined {
    const saved = this.#unsaved.get(path);
    if (saved?.outcome === "conflict") this.#rebase(path, saved.theirs);
    this.#unsaved.delete(path);
    return this.#base.get(path);
  }

  noteMove(old: string, path: string): void {
    const from = this.#moves.get(old) ?? old;
    this.#moves.delete(old);
    if (from !== path) this.#moves.set(path, from);
  }

  /** For a tab that is closing. Returns whether all its edits are on the disk. */
  leave(): boolean {
    this.#keepDrafts();
    return this.#edits().length === 0;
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
      if (!signal.aborted) throw error instanceof TypeError ? new Error(SILENT) : error;
    }
  }

  stop(): void {
    this.#running?.abort();
  }

  /** Removals come last, so that a rename which is refused loses no file. */
  #edits(): Draft[] {
    const changes = changesBetween(this.#base, openFiles).reverse();
    return changes.map(([path, text]) => ({
      path,
      text,
      before: this.#base.get(path) ?? null,
      from: this.#moves.get(path),
    }));
  }

  #keepDrafts(): boolean {
    return this.#drafts?.keep(this.#edits()) ?? true;
  }

  /** Makes the edits that an earlier page could not save. Returns all the files. */
  #adoptDrafts(id: string): Change[] {
    this.#drafts = new Drafts(id);
    for (const { path, text, before, from } of this.#drafts.adopt()) {
      if (text === (this.#base.get(path) ?? null)) continue;
      this.#rebase(path, before);
      setFile(path, text ?? undefined);
      if (from !== undefined) this.#moves.set(path, from);
    }
    return [...openFiles];
  }

  /** A file that was changed both here and on disk is left for its save to tell of. */
  #takeIn(changes: Listing["changes"]): Change[] {
    const taken: Change[] = [];
    for (const { path, stamp, text } of changes) {
      const [base, mine] = [this.#base.get(path) ?? null, openFiles.get(path) ?? null];
      if (text !== base && mine !== base && mine !== text) continue;
      if (text !== base && mine === base) {
        setFile(path, text ?? undefined);
        taken.push([path, text]);
      }
      this.#rebase(path, text);
      if (stamp !== null) this.#stamps.set(path, stamp);
    }
    return taken;
  }

  async #save(): Promise<void> {
    const ask = async (save: object) => (await (await post("save", JSON.stringify(save))).json()) as Saved;
    const unsaved = new Map<string, Saved>();
    const isDue = (path: string, from: string) => openFiles.has(path) && !this.#base.has(path) && this.#base.has(from);
    for (const [path, from] of [...this.#moves]) {
      const saved = isDue(path, from) ? await ask({ path, from }) : undefined;
      if (saved?.outcome === "done") this.#moved(from, path);
      else if (saved?.outcome === "refused") unsaved.set(path, saved);
      else if (!saved) this.#moves.delete(path);
    }
    for (const { path, text, before } of this.#edits()) {
      const isYetToMove = [...this.#moves].some(([to, from]) => from === path && isDue(to, from));
      if (unsaved.has(path) || isYetToMove) continue;
      const saved = await ask({ path, text, before });
      if (saved.outcome === "done") this.#rebase(path, text);
      else unsaved.set(path, saved);
    }
    this.#unsaved = unsaved;
  }

  #moved(old: string, path: string): void {
    this.#rebase(path, this.#base.get(old) ?? null);
    this.#rebase(old, null);
    // It may have been renamed again meanwhile.
    for (const [to, from] of this.#moves) if (from === old) this.#moves.set(to, path);
    this.#moves.delete(path);
  }

  #rebase(path: string, text: string | null): void {
    this.#stamps.delete(path);
    if (text === null) this.#base.delete(path);
    else this.#base.set(path, text);
  }
}
