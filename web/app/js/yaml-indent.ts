// Where a new line of YAML begins.
import { indentService } from "@codemirror/language";
import { BLOCK_START, cursorAfter, isInBlock, ITEM } from "./yaml-path.ts";

/** The items of these lists have one key each, so the next line is the next item. */
const ONE_KEY_ITEMS = ["model", "expect", "always"];

function indentAfter(text: string): number | undefined {
  const lineStart = text.lastIndexOf("\n") + 1;
  const [, margin = "", dashes = "", content = ""] = /^( *)((?:- +)*)(.*)$/.exec(text.slice(lineStart)) ?? [];
  const keyColumn = margin.length + dashes.length;
  if (isInBlock(text)) return margin.length;
  // An open bracket is left to the language's own rule.
  if (/[{[,]\s*$/.test(content)) return undefined;
  if (/^[^#]*:\s*(#.*)?$/.test(content) || BLOCK_START.test(content)) return keyColumn + 2;
  if (dashes === "") return keyColumn;
  const list = cursorAfter(text.slice(0, lineStart + keyColumn))?.path.findLast((step) => step !== ITEM) ?? "";
  const mayHaveMoreKeys = /^[^\s"'{[][^:]*: /.test(content) && !ONE_KEY_ITEMS.includes(list);
  return mayHaveMoreKeys ? keyColumn : margin.length;
}

export const yamlIndent = indentService.of(({ state, simulatedBreak }, position) =>
  simulatedBreak === position ? indentAfter(state.sliceDoc(0, position)) : undefined,
);
