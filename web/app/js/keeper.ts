// Saves the open files in the browser. Two tabs that edit one copy go separate ways.
import * as database from "./database.ts";
import { leaveBehind, moveToDatabase, takeBack } from "./leftovers.ts";
import { openFiles, type Texts } from "./open-files.ts";

/** These are kept among the files, under paths that no file can have. */
const [BASELINE, HISTORY] = ["", "/history"] as const;

export class Keeper {
  readonly #channel = new BroadcastChannel("runthrough");
  readonly #onList: (json: string) => void;
  readonly #ready: Promise<unknown>;
  #claim?: database.Claim;
  #stored?: Texts;
  #baseline = "";
  #history = "[]";
  #lastRead?: Awaited<ReturnType<typeof database.read>>;
  #saving: Promise<unknown> = Promise.resolve();

  /** `onList` is given the copies, now and whenever a tab changes them. */
  constructor(onList: (json: string) => void) {
    this.#onList = onList;
    this.#ready = Promise.allSettled([moveToDatabase()]).then(() => this.#showList());
    this.#channel.onmessage = () => void this.#showList();
  }

  /** Resolves once the list has been given. */
  ready(): Promise<unknown> {
    return this.#ready;
  }

  /** The JSON of `Stored` in `storage.rs`, or null. */
  async read(id: string): Promise<string> {
    this.#lastRead = await database.read(id);
    if (!this.#lastRead) return "null";
    const { [BASELINE]: baseline, [HISTORY]: history, ...files } = Object.fromEntries(this.#lastRead.files);
    return JSON.stringify({ about: this.#lastRead.work, files, baseline, history });
  }

  /** The open files are from now on this copy: the one that was read last, or a new one. */
  claim(id: string): void {
    const read = this.#lastRead?.work.id === id ? this.#lastRead : undefined;
    this.#claim = { id, stamp: read?.work.stamp, writer: database.newId(), spare: database.newId() };
    this.#stored = read?.files;
  }

  setBaseline(json: string): void {
    this.#baseline = json;
  }

  setHistory(json: string): void {
    this.#history = json;
  }

  /** Resolves to the copy's id, which is a new one if another tab has changed the old. */
  save(about: string): Promise<string> {
    const saved = this.#saving.then(() => this.#write(JSON.parse(about) as database.About));
    this.#saving = Promise.allSettled([saved]);
    return saved;
  }

  /** For a tab that is closing with edits not yet saved. Returns whether they are safe. */
  leave(about: string): boolean {
    return this.#claim !== undefined && leaveBehind(this.#claim, JSON.parse(about) as database.About, this.#texts());
  }

  /** Resolves to false if the copy was kept, as another tab has changed it. */
  async discard(): Promise<boolean> {
    await this.#saving;
    const isRemoved = this.#claim !== undefined && (await database.remove(this.#claim));
    await this.#announce();
    return isRemoved;
  }

  #texts(): Texts {
    return new Map(openFiles).set(BASELINE, this.#baseline).set(HISTORY, this.#history);
  }

  async #write(about: database.About): Promise<string> {
    const [claim, texts] = [this.#claim, this.#texts()];
    if (!claim) throw new Error("no copy is open");
    const id = await database.write(claim, { ...about, changed: Date.now() }, texts, this.#stored);
    takeBack(claim);
    if (id !== claim.id) Object.assign(claim, { id, spare: database.newId() });
    if (claim === this.#claim) this.#stored = texts;
    await this.#announce();
    return id;
  }

  async #announce(): Promise<void> {
    this.#channel.postMessage("changed");
    await this.#showList();
  }

  async #showList(): Promise<void> {
    // With the storage switched off there are no copies, and the first save says so.
    const works = await database.list().catch(() => []);
    this.#onList(JSON.stringify(works));
  }
}
