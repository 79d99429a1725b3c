// The program, which comes in a package of its own for each platform.
import { createRequire } from "node:module";

export function findBinary(): string {
  const name = `@runthrough/${process.platform}-${process.arch}`;
  try {
    return createRequire(import.meta.url).resolve(`${name}/runthrough${process.platform === "win32" ? ".exe" : ""}`);
  } catch (cause) {
    throw new Error(`Runthrough's program is in the package ${name}, which is not installed`, { cause });
  }
}
