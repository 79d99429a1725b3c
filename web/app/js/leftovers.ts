// Work that waits in local storage: copies from the first release, and edits of a tab that closed during a save.
import { type About, type Claim, read, write } from "./database.ts";
import type { Texts } from "./open-files.ts";

const FORMAT_1 = "runthrough.work.";
const UNSAVED = "runthrough.unsaved.";
const SPARE = "runthrough.spare";
const LAST_OPEN = "runthrough.last-open";
const LAST_SUITE = "runthrough.last-suite";

interface Unsaved {
  claim: Claim;
  about: About & { changed: number };
  files: [string, string][];
}

/** Local storage is written at once, which IndexedDB is not. Returns false if it has no room. */
export function leaveBehind(claim: Claim, about: About, files: Texts): boolean {
  try {
    const unsaved: Unsaved = { claim, about: { ...about, changed: Date.now() }, files: [...files] };
    localStorage.setItem(UNSAVED + claim.writer, JSON.stringify(unsaved));
    sessionStorage.setItem(SPARE, claim.spare);
    return true;
  } catch {
    return false;
  }
}

/** For a tab that stayed open after all. */
export function takeBack(claim: Claim): void {
  localStorage.removeItem(UNSAVED + claim.writer);
  sessionStorage.removeItem(SPARE);
}

/** What cannot be moved stays where it is, for the next visit. */
export async function moveToDatabase(): Promise<void> {
  const move = async (key: string) => {
    const json = localStorage.getItem(key) ?? "";
    const { claim, about, files } = key.startsWith(UNSAVED) ? (JSON.parse(json) as Unsaved) : ofFormat1(key, json);
    await write(claim, about, new Map(files));
    localStorage.removeItem(key);
  };
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(UNSAVED) || key.startsWith(FORMAT_1));
  await Promise.allSettled(keys.map(move));

  const spare = sessionStorage.getItem(SPARE);
  if (spare !== null && (await read(spare))) sessionStorage.setItem(LAST_OPEN, `work:${spare}`);
  sessionStorage.removeItem(SPARE);
}

function ofFormat1(key: string, json: string): Unsaved {
  const id = key.slice(FORMAT_1.length);
  const { name, files } = JSON.parse(json) as { name: string; files: Record<string, string> };
  const [pack, suite] = localStorage.getItem(LAST_SUITE)?.split("\n") ?? [];
  return {
    claim: { id, writer: "format-1", spare: `${id}-${Date.now()}` },
    about: { name, suite: pack === `work:${id}` ? suite : null, changed: Number.parseInt(id) },
    files: Object.entries(files),
  };
}
