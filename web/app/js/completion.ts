// Completes keys from the engine's schemas, and states, events and tools from the pack.

import {
  type Completion,
  type CompletionContext,
  type CompletionResult,
  pickedCompletion,
} from "@codemirror/autocomplete";
import type { EditorView } from "@codemirror/view";
import { type Schema, schemasAt } from "./schema-walk.ts";
import { cursorAfter, ITEM } from "./yaml-path.ts";

type Named = "states" | "events" | "tools";

export interface Vocabulary extends Record<Named, string[]> {
  /** By tool. */
  arguments: Record<string, string[] | undefined>;
}

export interface Schemas {
  pack: Schema;
  scenario: Schema;
  checks: Schema;
  /** For each assertion type, the params that name a state, event or tool; `""` is the short form's value. */
  assertions: Record<string, Record<string, Named | undefined> | undefined>;
}

/** Outside assertions, by the end of the path. */
const NAMED_BY_VALUE: [RegExp, Named][] = [
  [/^start$|(^|\/)workflow\/(entry|states\/[^/]+\/(on_max_visits|next|(on_event|on_outcome)\/[^/]+))$/, "states"],
  [/^turns\/model\/transition$/, "events"],
  [/^workflow\/states\/[^/]+\/tools$/, "tools"],
];
const TOOL_KEYS = /^(turns\/model\/call|tools)$/;
const IN_ASSERTION = /(^|\/)(expect|always|guardrails|assertions|conversation_assertions)(\/|$)/;

export function completeFrom(
  context: CompletionContext,
  file: string,
  schemas: Schemas | undefined,
  findVocabulary: () => Vocabulary,
): CompletionResult | null {
  const word = context.matchBefore(/[\w$-]*/);
  if (!schemas || !word || !/\.ya?ml$/i.test(file) || (!context.explicit && !/^[\w$]/.test(word.text))) return null;
  const before = context.state.sliceDoc(0, word.from);
  const cursor = cursorAfter(before);
  if (!cursor) return null;

  const vocabulary = findVocabulary();
  const keys = cursor.path.filter((step) => step !== ITEM);
  const root = schemaOf(file, before, schemas);
  const here = schemasAt(root, cursor.path);
  const names = (kind: Named | undefined): Completion[] =>
    kind ? vocabulary[kind].map((label) => ({ label, detail: kind.slice(0, -1) })) : [];
  const options: Completion[] = [];
  if (cursor.expects !== "value") {
    const properties = here.flatMap((schema) => Object.entries(schema.properties ?? {}));
    const fresh: Completion[] = properties.map(([label, { description }]) => ({ label, info: description }));
    if (root === schemas.scenario && TOOL_KEYS.test(keys.join("/"))) fresh.push(...names("tools"));
    const tool = toolWithArguments(keys, before);
    if (tool !== undefined && Object.hasOwn(vocabulary.arguments, tool)) {
      fresh.push(...(vocabulary.arguments[tool] ?? []).map((label) => ({ label, detail: "argument" })));
    }
    options.push(...fresh.map((key) => ({ ...key, apply: applyKey })));
  }
  if (cursor.expects !== "key") {
    const inAssertion = IN_ASSERTION.test(keys.join("/"));
    const values = here.flatMap((schema) => schema.enum ?? (schema.type === "boolean" ? [true, false] : []));
    if (inAssertion && keys.at(-1) === "type") values.push(...Object.keys(schemas.assertions));
    options.push(...values.map((value) => ({ label: String(value) })));
    const named = NAMED_BY_VALUE.find(([pattern]) => pattern.test(keys.join("/")))?.[1];
    options.push(...names(inAssertion ? namedByParam(keys, before, schemas) : named));
  }
  // A name that is both a key and a value is offered once, as the key.
  const distinct = options.filter(({ label }, index) => options.findIndex((other) => other.label === label) === index);
  return { from: word.from, options: distinct, validFor: /^[\w$-]*$/ };
}

/** Replaces the whole word, and leaves the cursor after its `: `. The text may have changed since the list was made. */
function applyKey(view: EditorView, completion: Completion, from: number, to: number): void {
  const rest = /^[\w$-]*: ?/.exec(view.state.sliceDoc(to, view.state.doc.lineAt(to).to))?.[0] ?? "";
  const insert = `${completion.label}: `;
  view.dispatch({
    changes: { from, to: to + rest.length, insert },
    selection: { anchor: from + insert.length },
    annotations: pickedCompletion.of(completion),
    userEvent: "input.complete",
  });
}

/** The tool whose arguments are the keys at this place. */
function toolWithArguments(keys: string[], before: string): string | undefined {
  if (keys.at(-2) === "call") return keys.at(-1);
  if (keys.at(-1) !== "expected_args") return undefined;
  return [...before.matchAll(/\btool(?:_name)?:\s*["']?([\w.-]+)/g)].at(-1)?.[1];
}

/** PromptArena's files have keys of their own, which the engine has no schema for. */
function schemaOf(file: string, text: string, schemas: Schemas): Schema {
  if (/^apiVersion:/m.test(text)) return {};
  if (/(^|\/)pack\.ya?ml$/.test(file)) return schemas.pack;
  if (/(^|\/)scenarios\//.test(file)) return schemas.scenario;
  return /(^|\/)checks\//.test(file) ? schemas.checks : {};
}

function namedByParam(keys: string[], before: string, { assertions }: Schemas): Named | undefined {
  const [parent = "", key = ""] = keys.slice(-2);
  const type = parent === "params" ? [...before.matchAll(/\btype:\s*["']?(\w+)/g)].at(-1)?.[1] : parent;
  return assertions[type ?? ""]?.[key] ?? assertions[key]?.[""];
}
