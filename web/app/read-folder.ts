import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The text of every file below `folder` by its relative path, leaving out hidden files and run output. */
export function readFolder(folder: string, prefix = ""): Record<string, string> {
  const files: Record<string, string> = {};
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.name.startsWith(".") || (prefix === "" && entry.name === "out")) continue;
    const path = join(folder, entry.name);
    if (entry.isDirectory()) Object.assign(files, readFolder(path, `${prefix}${entry.name}/`));
    else files[prefix + entry.name] = readFileSync(path, "utf8");
  }
  return files;
}
