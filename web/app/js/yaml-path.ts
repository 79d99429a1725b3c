// Where the cursor is in a YAML file. It goes by indentation, as a file being typed seldom parses.

/** The step into a list's item. */
export const ITEM = "-";

export interface Cursor {
  /** The keys and items that lead to the cursor. */
  path: string[];
  /** `either` at the start of a line or an item, where a key or a value may follow. */
  expects: "key" | "value" | "either";
}

/** A line after which a block of text begins. */
export const BLOCK_START = /(^|[:-] +)[|>][+\-\d]*\s*(#.*)?$/;

/** Whether the end of `text` is in a block of text, or in a later line of a plain one. */
export function isInBlock(text: string): boolean {
  const lines = text.split("\n");
  let indent = lines.pop()?.search(/\S|$/) ?? 0;
  for (const line of lines.reverse().filter((earlier) => !/^\s*(#|$)/.test(earlier))) {
    const keyColumn = /^ *(- +)*/.exec(line)?.[0].length ?? 0;
    if (keyColumn < indent && (BLOCK_START.test(line) || /^[^#{[]*: +[^\s#&!{[]/.test(line))) return true;
    indent = Math.min(indent, line.search(/\S/));
  }
  return false;
}

/** `text` ends at the start of the word being typed. There is no cursor in a comment, in quotes or in prose. */
export function cursorAfter(text: string): Cursor | undefined {
  if (isInBlock(text)) return undefined;
  const lines = text.split("\n");
  const open: { indent: number; step: string }[] = [];
  let [rest, afterKey] = ["", false];
  for (const [index, line] of lines.entries()) {
    if (index < lines.length - 1 && /^\s*(#|$)/.test(line)) continue;
    rest = line.trimStart();
    const indent = () => line.length - rest.length;
    // A list may be indented no further than its key.
    const closes = (parent: (typeof open)[number]) =>
      parent.indent > indent() || (parent.indent === indent() && (parent.step === ITEM || !/^-(\s|$)/.test(rest)));
    for (let parent = open.at(-1); parent && closes(parent); parent = open.at(-1)) open.pop();
    while (/^-(\s|$)/.test(rest)) {
      open.push({ indent: indent(), step: ITEM });
      rest = rest.slice(1).trimStart();
    }
    const key = /^["']?([^\s"'{[#:][^"':]*)["']?:(?:\s+|$)/.exec(rest);
    afterKey = key !== null;
    if (key) open.push({ indent: indent(), step: key[1] ?? "" });
    rest = rest.slice(key?.[0].length);
  }
  const path = open.map(({ step }) => step);
  return rest === "" ? { path, expects: afterKey ? "value" : "either" } : inFlow(path, rest);
}

/** Follows `{…}` and `[…]` to the end of the line. */
function inFlow(outer: string[], text: string): Cursor | undefined {
  // A map's step is undefined while its key is still to come.
  const steps: (string | undefined)[] = [];
  for (const [token, key] of text.matchAll(/"(?:[^"\\]|\\.)*"|'[^']*'|([\w$.-]+):\s|\s#|[{}[\],"']/g)) {
    if (token === "{" || token === "[") steps.push(token === "[" ? ITEM : undefined);
    else if (token === "}" || token === "]") steps.pop();
    else if (/^(["']|\s#)$/.test(token) || steps.length === 0) return undefined;
    else if ((token === "," || key !== undefined) && steps.at(-1) !== ITEM) steps[steps.length - 1] = key;
  }
  if (steps.length === 0) return undefined;
  const path = [...outer, ...steps.filter((step) => step !== undefined)];
  return { path, expects: steps.at(-1) === undefined ? "key" : "value" };
}
