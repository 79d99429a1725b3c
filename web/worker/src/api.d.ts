/** Text by relative path, with `/` separators. */
export type Files = Record<string, string>;

export interface RunOptions {
  /** The main file of the suite to run. Default: the first of `suites`. */
  suite?: string | null;
}

export interface RunOutput {
  /** The main file of each suite among the files. */
  suites: string[];
  /** The suite that was loaded. Paths in diagnostics and results are relative to its folder. */
  suite: string | null;
  diagnostics: Diagnostic[];
  /** The text of `results.json`; `null` if the suite did not load. */
  results: string | null;
}

export interface Diagnostic {
  severity: "error" | "warning" | "note";
  message: string;
  hint?: string;
  /** The sort of problem, such as `unknown-key`. Unlike the message, it stays the same in later releases. */
  code?: string;
  at?: Location;
}

/** Lines and columns count code points from 1. */
export interface Location {
  file: string;
  line: number;
  column: number;
  length: number;
  /** The source line. */
  excerpt: string;
}

/** Loads one suite and runs it with no network. Throws only on arguments of the wrong shape. */
export function run(files: Files, options?: RunOptions): RunOutput;

/** The text of `report.html` for the text of a `results.json`. Throws if that is unreadable. */
export function report(results: string): string;
