// Saved work in IndexedDB: a record for each copy of a pack, and one for each of its files.
import { type DBSchema, type IDBPDatabase, openDB } from "idb";
import { changesBetween, type Texts } from "./open-files.ts";

/** `About` in `storage.rs`. */
export interface About {
  name: string;
  suite?: string | null;
  left_out?: string[];
  last_file?: string | null;
}

export interface Work extends About {
  id: string;
  /** Of the latest save: the writer's name, a slash and a number. */
  stamp: string;
  changed: number;
}

/** What entitles a tab to change a copy. */
export interface Claim {
  id: string;
  writer: string;
  /** The copy's when it was opened. */
  stamp?: string;
  /** The id to save under if another tab has changed the copy. */
  spare: string;
}

interface Schema extends DBSchema {
  works: { key: string; value: Work };
  files: { key: [string, string]; value: [path: string, text: string] };
}

let opened: Promise<IDBPDatabase<Schema>> | undefined;

function database(): Promise<IDBPDatabase<Schema>> {
  return (opened ??= openDB<Schema>("runthrough", 1, {
    upgrade(created) {
      created.createObjectStore("works", { keyPath: "id" });
      created.createObjectStore("files");
    },
  }));
}

/** An array sorts after every text. */
const filesOf = (id: string) => IDBKeyRange.bound([id, ""], [id, []]);

const isTaken = (work: Work | undefined, claim: Claim) =>
  work !== undefined && work.stamp !== claim.stamp && !work.stamp.startsWith(`${claim.writer}/`);

export function newId(): string {
  return `${Date.now()}-${Math.floor(Math.random() * 1e9)}`;
}

export async function list(): Promise<Work[]> {
  return (await (await database()).getAll("works")).sort((a, b) => b.changed - a.changed);
}

export async function read(id: string): Promise<{ work: Work; files: Texts } | undefined> {
  const reading = (await database()).transaction(["works", "files"]);
  const [work, files] = await Promise.all([
    reading.objectStore("works").get(id),
    reading.objectStore("files").getAll(filesOf(id)),
  ]);
  return work && { work, files: new Map(files) };
}

/** Returns the id under which it was saved. `stored` is what the copy is known to hold. */
export async function write(
  claim: Claim,
  about: About & { changed: number },
  texts: Texts,
  stored?: Texts,
): Promise<string> {
  const writing = (await database()).transaction(["works", "files"], "readwrite");
  const [works, files] = [writing.objectStore("works"), writing.objectStore("files")];
  const change = async () => {
    const old = await works.get(claim.id);
    const id = isTaken(old, claim) ? claim.spare : claim.id;
    const known = old && id === claim.id ? stored : undefined;
    const requests: Promise<unknown>[] = known ? [] : [files.delete(filesOf(id))];
    for (const [path, text] of changesBetween(known ?? new Map<string, string>(), texts)) {
      requests.push(text === null ? files.delete([id, path]) : files.put([path, text], [id, path]));
    }
    await Promise.all([...requests, works.put({ ...about, id, stamp: `${claim.writer}/${newId()}` })]);
    return id;
  };
  const [id] = await Promise.all([change(), writing.done]);
  return id;
}

/** Returns false, and keeps the copy, if another tab has changed it. */
export async function remove(claim: Claim): Promise<boolean> {
  const removing = (await database()).transaction(["works", "files"], "readwrite");
  const [works, files] = [removing.objectStore("works"), removing.objectStore("files")];
  if (isTaken(await works.get(claim.id), claim)) return false;
  await Promise.all([works.delete(claim.id), files.delete(filesOf(claim.id)), removing.done]);
  return true;
}
