// The names in a pack's main file as it is being typed. The engine gives none while the pack does not load.

import { yamlLanguage } from "@codemirror/lang-yaml";
import type { Vocabulary } from "./completion.ts";
import { openFiles } from "./open-files.ts";

/** `known` is from the last load, and stands for what the main file above `file` does not spell out. */
export function typedNames(file: string, known: Vocabulary): Vocabulary {
  const folders = file.split("/").map((_, depth, parts) => parts.slice(0, parts.length - 1 - depth));
  const mains = folders.flatMap((folder) => ["pack.yaml", "pack.yml"].map((name) => [...folder, name].join("/")));
  const keys = keysOf(mains.map((path) => openFiles.get(path)).find((text) => text !== undefined) ?? "");
  const below = (parent: RegExp, otherwise: string[]) => {
    const names = keys.filter((path) => parent.test(path.slice(0, -1).join("/"))).map((path) => path.at(-1) ?? "");
    return names.length > 0 ? names : otherwise;
  };
  const typed: Vocabulary["arguments"] = {};
  for (const [top, tool = "", , , name, ...deeper] of keys.filter((path) => path[3] === "properties")) {
    if (top === "tools" && name !== undefined && deeper.length === 0)
      typed[tool] = [...(Object.hasOwn(typed, tool) ? (typed[tool] ?? []) : []), name];
  }
  return {
    states: below(/^workflow\/states$/, known.states),
    events: below(/^workflow\/states\/[^/]+\/on_(event|outcome)$/, known.events),
    tools: below(/^tools$/, known.tools),
    arguments: { ...known.arguments, ...typed },
  };
}

/** The path of each key. The editor's parser reads on past a slip. */
function keysOf(text: string): string[][] {
  const [paths, open]: [string[][], string[]] = [[], []];
  yamlLanguage.parser.parse(text).iterate({
    enter({ name, node }) {
      if (name !== "Pair") return;
      const key = node.getChild("Key");
      open.push(key ? text.slice(key.from, key.to).replace(/^["']|["']$/g, "") : "");
      if (key) paths.push([...open]);
    },
    leave({ name }) {
      if (name === "Pair") open.pop();
    },
  });
  return paths;
}
