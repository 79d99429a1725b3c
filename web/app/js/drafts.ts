// Edits that `runthrough ui` has not yet written to the disk. They wait in local storage, so they outlive the page.

/** A file that is not there has no text. */
export interface Draft {
  path: string;
  text: string | null;
  /** What the edit began with. */
  before: string | null;
  /** The path that the file has on the disk, if it was renamed. */
  from?: string;
}

export class Drafts {
  readonly #prefix: string;
  /** By key, as this tab last wrote or read each. Another tab's are left alone. */
  #own = new Map<string, string>();

  /** `id` is the folder's. */
  constructor(id: string) {
    this.#prefix = `runthrough.draft.${id}.`;
  }

  /** Those that earlier pages left, which are from now on this one's. */
  adopt(): Draft[] {
    try {
      const keys = Object.keys(localStorage).filter((key) => key.startsWith(this.#prefix));
      this.#own = new Map(keys.map((key) => [key, localStorage.getItem(key) ?? ""]));
      return [...this.#own.values()].map((json) => JSON.parse(json) as Draft);
    } catch {
      // The storage is switched off.
      return [];
    }
  }

  /** Puts these in the place of this tab's earlier ones. Returns false if the storage does not take them all. */
  keep(drafts: Draft[]): boolean {
    const wanted = new Map(drafts.map((draft) => [this.#prefix + draft.path, JSON.stringify(draft)]));
    try {
      for (const [key, json] of this.#own) {
        if (wanted.has(key)) continue;
        if (localStorage.getItem(key) === json) localStorage.removeItem(key);
        this.#own.delete(key);
      }
      for (const [key, json] of wanted) {
        if (this.#own.get(key) !== json) localStorage.setItem(key, json);
        this.#own.set(key, json);
      }
      return true;
    } catch {
      return false;
    }
  }
}
