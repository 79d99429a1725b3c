// Files and text, into and out of the page.

export interface PickedFile {
  path: string;
  file: File;
}

/** Resolves to no files if the user cancels. */
export function pickFiles(folder: boolean, accept: string): Promise<PickedFile[]> {
  const input = Object.assign(document.createElement("input"), {
    type: "file",
    webkitdirectory: folder,
    multiple: true,
    accept,
  });
  return new Promise((resolve) => {
    input.onchange = input.oncancel = () => {
      resolve([...(input.files ?? [])].map((file) => ({ path: file.webkitRelativePath || file.name, file })));
    };
    input.click();
  });
}

/**
 * Walks dropped folders, and stops once it has more than `most` files. What `isWanted` refuses is listed with no
 * content, and not entered. It is asked about paths below the dropped folder.
 */
export async function droppedFiles(
  transfer: DataTransfer,
  isWanted: (path: string) => boolean,
  most: number,
): Promise<PickedFile[]> {
  // The items can be read only until the first await.
  const found: PickedFile[] = [];
  const pending: FileSystemEntry[] = [];
  for (const item of transfer.items) {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    if (entry?.isDirectory) pending.push(entry);
    else if (file) found.push({ path: file.name, file });
  }
  for (let entry = pending.pop(); entry && found.length <= most; entry = pending.pop()) {
    const path = entry.fullPath.slice(1);
    const below = path.split("/").slice(1).join("/");
    if (below !== "" && !isWanted(below)) found.push({ path, file: new File([], entry.name) });
    else if (entry.isDirectory)
      for (const child of await childrenOf(entry as FileSystemDirectoryEntry)) pending.push(child);
    else found.push({ path, file: await fileOf(entry as FileSystemFileEntry) });
  }
  return found;
}

function fileOf(entry: FileSystemFileEntry): Promise<File> {
  return new Promise((resolve, reject) => {
    entry.file(resolve, reject);
  });
}

async function childrenOf(folder: FileSystemDirectoryEntry): Promise<FileSystemEntry[]> {
  const reader = folder.createReader();
  const children: FileSystemEntry[] = [];
  // A reader gives a folder in batches, and an empty one at the end.
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => {
      reader.readEntries(resolve, reject);
    });
    if (batch.length === 0) return children;
    children.push(...batch);
  }
}

export function download(name: string, type: string, bytes: Uint8Array<ArrayBuffer>): void {
  const href = URL.createObjectURL(new Blob([bytes], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => {
    URL.revokeObjectURL(href);
  }, 60_000);
}

/** Rejects where the page may not use the clipboard. */
export async function copyText(text: string): Promise<void> {
  await navigator.clipboard.writeText(text);
}
