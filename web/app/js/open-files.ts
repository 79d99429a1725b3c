// A copy of the open pack's files. The worker, the storage and the disk are each sent only what differs from theirs.

export type Texts = Map<string, string>;

/** A path with its text, or with null if the file is gone. */
export type Change = [path: string, text: string | null];

export const openFiles: Texts = new Map();

export function setFile(path: string, text: string | undefined): void {
  if (text === undefined) openFiles.delete(path);
  else openFiles.set(path, text);
}

export function clearFiles(): void {
  openFiles.clear();
}

export function changesBetween(before: Texts, after: Texts): Change[] {
  const removed = [...before.keys()].filter((path) => !after.has(path)).map((path): Change => [path, null]);
  return [...removed, ...[...after].filter(([path, text]) => before.get(path) !== text)];
}
