// Highlighting for the kinds of file in a pack.

import { yaml } from "@codemirror/lang-yaml";
import { StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { rust } from "@codemirror/legacy-modes/mode/rust";
import type { Extension } from "@codemirror/state";
import { classHighlighter } from "@lezer/highlight";
import { yamlIndent } from "./yaml-indent.ts";

/** JSON is YAML, and Rhai's tokens are near enough to Rust's. The colours are in `editor.css`. */
export function languageOf(path: string): Extension {
  const language = /\.(ya?ml|json)$/i.test(path) ? yaml() : /\.rhai$/i.test(path) ? StreamLanguage.define(rust) : [];
  return [language, /\.ya?ml$/i.test(path) ? yamlIndent : [], syntaxHighlighting(classHighlighter)];
}
