// The packs that the tests open.

import { strToU8, zipSync } from "fflate";
import { readFolder } from "../../../web/app/read-folder.ts";
import type { Files } from "./playground.ts";

export const ARENA_FOLDER = "tests/browser/fixtures/arena-suite";
export const SCENARIO = "scenarios/broken-kettle.yaml";
export const MARKUP = `</script><img src=x onerror=alert(1)>`;

/** One of its two scenarios fails, as its script does not save the refund. */
export const failing: Files = readFolder("web/app/examples/forgotten-refund");

export const passing: Files = {
  ...failing,
  "scripts/ledger.rhai": failing["scripts/ledger.rhai"]?.replace("// store.refunds", "store.refunds") ?? "",
};

/** `passing`, with more copies of the scenario that refunds. */
export function copied(count: number): Files {
  const unnamed = passing[SCENARIO]?.replace("name: broken-kettle", "") ?? "";
  const copies = Array.from({ length: count }, (_, index) => [`scenarios/copy-${index}.yaml`, unnamed] as const);
  return { ...passing, ...Object.fromEntries(copies) };
}

export const inFolder = (folder: string, files: Files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));

export const zipOf = (files: Files) =>
  Buffer.from(zipSync(Object.fromEntries(Object.entries(files).map(([path, text]) => [path, strToU8(text)]))));

export function edited(files: Files, path: string, old: string, text: string): Files {
  if (!files[path]?.includes(old)) throw new Error(`${path} lacks ${old}`);
  return { ...files, [path]: files[path].replace(old, () => text) };
}

/** Fails, with markup in every name, message and value. */
export function marked(): Files {
  const [state, event] = [`state ${MARKUP}`, `Event ${MARKUP}`];
  const states = {
    [state]: { prompt: MARKUP, tools: ["find"], on_event: { [event]: "end" } },
    end: { prompt: MARKUP, terminal: true },
  };
  const tools = { find: { description: MARKUP, parameters: { type: "object" }, result: { [MARKUP]: MARKUP } } };
  const turn = {
    user: MARKUP,
    label: MARKUP,
    model: [{ call: { find: { text: MARKUP } } }, { transition: event }, { say: MARKUP }],
    expect: [{ state_is: state, message: MARKUP }, { store: { note: `other ${MARKUP}` } }],
  };
  const pack = {
    format: 1,
    name: `pack ${MARKUP}`,
    store: { note: MARKUP },
    workflow: { entry: state, states },
    tools,
  };
  const scenario = { name: `scenario ${MARKUP}`, description: MARKUP, tags: [MARKUP], turns: [turn] };
  return {
    "pack.yaml": JSON.stringify(pack, null, 1),
    "scenarios/<img src=x>.yaml": JSON.stringify(scenario, null, 1),
  };
}

/** A chain of states with self-loops and back edges, and scenarios that each walk the start of it. */
export function sprawling(stateCount: number, scenarioCount: number): Files {
  const name = (index: number) => `stage_${index}`;
  const states: Record<string, unknown> = {};
  for (let index = 0; index < stateCount - 1; index++) {
    const events: Record<string, string> = { Continue: name(index + 1) };
    if (index % 3 === 1) events.TryAgain = name(index);
    if (index % 4 === 3) events.StartOver = name(index - 3);
    if (index % 5 === 0 && index + 3 < stateCount) events.SkipAhead = name(index + 3);
    states[name(index)] = { prompt: `You are at stage ${index}.`, on_event: events, max_visits: 5 };
  }
  states[name(stateCount - 1)] = { prompt: "Say goodbye.", terminal: true };
  const files: Files = {
    "pack.yaml": JSON.stringify({ format: 1, name: "sprawl", workflow: { entry: name(0), states } }),
  };
  for (let scenario = 0; scenario < scenarioCount; scenario++) {
    const turns = [1, 2, 3, 4].map((turn) => ({
      user: `Message ${turn} of conversation ${scenario}.`,
      model: [{ transition: "Continue" }, { say: `Reply ${turn}.` }],
      expect: [{ state_is: name(turn) }, { content_includes: "reply" }],
    }));
    files[`scenarios/walk-${scenario}.yaml`] = JSON.stringify({ turns }, null, 1);
  }
  return files;
}
