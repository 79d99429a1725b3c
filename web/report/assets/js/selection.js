// Which runs a filter leaves, in which groups and in what order.

import { naturally } from "./dom.js";

/**
 * As `row.rs` writes them.
 * @typedef {{ event: number, cause: string, rule?: string, text: string, call?: number, tool?: string, state?: string }} Fault
 * @typedef {object} Row
 * @property {string} anchor
 * @property {string} name
 * @property {string} pack
 * @property {import("./dom.js").Verdict} verdict
 * @property {string} source
 * @property {string[]} chips
 * @property {string} gist
 * @property {string[]} tags
 * @property {string[]} tools
 * @property {string[]} states
 * @property {number} turns
 * @property {number} tokens
 * @property {Fault[]} faults
 * @typedef {{ rules: string[], marks: Record<string, string[]>, rows: Row[] }} Listing
 * @typedef {{ row: Row, faults: Fault[] }} Match A run, with those of its faults that are asked about.
 * @typedef {{ name: string, kind: string, matches: Match[] }} Group
 */

/** With no more red runs than this, groups would only be in the way. */
const UNGROUPED_RUNS = 3;
const WORST_FIRST = { failed: 0, error: 1, skipped: 2, passed: 3 };

/** @type {Record<string, (row: Row) => string[]>} */
export const FACETS = {
  verdict: (row) => [row.verdict],
  rule: (row) => [...new Set(row.faults.flatMap(({ rule }) => rule ?? []))],
  tool: (row) => row.tools,
  state: (row) => row.states,
  tag: (row) => row.tags,
  source: (row) => [row.source],
  pack: (row) => [row.pack],
};

/** @type {Record<string, (match: Match) => number>} */
const MEASURES = {
  faults: ({ faults }) => faults.length,
  turns: ({ row }) => row.turns,
  tokens: ({ row }) => row.tokens,
};

/** @param {Row[]} rows */
export function sortByName(rows) {
  rows.sort(
    (a, b) =>
      WORST_FIRST[a.verdict] - WORST_FIRST[b.verdict] ||
      (a.pack === b.pack ? naturally(a.name, b.name) || naturally(a.anchor, b.anchor) : naturally(a.pack, b.pack)),
  );
}

/**
 * @param {Row[]} rows
 * @param {URLSearchParams} query
 * @param {string} [ignored] A facet to leave out, so that its other choices can be counted.
 */
export function filtered(rows, query, ignored) {
  const wanted = [...query].filter(([facet]) => facet !== ignored && Object.hasOwn(FACETS, facet));
  return rows.filter((row) => wanted.every(([facet, value]) => FACETS[facet]?.(row).includes(value)));
}

/**
 * A run is filed under each rule that it broke. Of its other faults only the first counts, as the rest mostly follow from it.
 * @param {Fault[]} faults
 * @param {string} grouping
 * @param {Set<string | undefined>} rules
 * @returns {{ name: string, kind: string, fault: Fault }[]}
 */
function filings(faults, grouping, rules) {
  const firstOther = faults.find(({ rule }) => !rules.has(rule));
  const filed = faults.filter((fault) => fault === firstOther || rules.has(fault.rule));
  return filed.map((fault) => {
    if (grouping === "tool" || grouping === "state") {
      return {
        name: fault[grouping] ?? `In no ${grouping}`,
        kind: fault[grouping] === undefined ? "" : grouping,
        fault,
      };
    }
    if (rules.has(fault.rule)) return { name: fault.rule ?? "", kind: "rule", fault };
    return { name: fault.cause, kind: fault.rule === undefined ? "problem" : "assertion", fault };
  });
}

/**
 * The largest cause first. The runs that are in no group come last, in one that has no name.
 * @param {Row[]} rows
 * @param {URLSearchParams} query
 * @param {string[]} ruleNames
 * @returns {Group[]}
 */
export function grouped(rows, query, ruleNames) {
  const [rule, only, rules] = [query.get("rule"), query.get("only"), new Set(ruleNames)];
  const matches = rows.map((row) => ({
    row,
    faults: row.faults.filter((fault) => rule === null || fault.rule === rule),
  }));
  const sort = query.get("sort") ?? "";
  const measure = Object.hasOwn(MEASURES, sort) ? MEASURES[sort] : undefined;
  if (measure) matches.sort((a, b) => measure(b) - measure(a));
  const isFew = only === null && matches.filter(({ faults }) => faults.length > 0).length <= UNGROUPED_RUNS;
  const grouping = query.get("group") ?? (isFew ? "none" : "cause");

  /** @type {Map<string, Group>} */
  const groups = new Map();
  /** @type {Group} */
  const rest = { name: "", kind: "", matches: [] };
  for (const { row, faults } of matches) {
    if (grouping === "none" || faults.length === 0) rest.matches.push({ row, faults });
    for (const { name, kind, fault } of grouping === "none" ? [] : filings(faults, grouping, rules)) {
      const group = groups.get(name) ?? { name, kind, matches: [] };
      groups.set(name, group);
      if (group.matches.at(-1)?.row !== row) group.matches.push({ row, faults: [] });
      group.matches.at(-1)?.faults.push(fault);
    }
  }
  const all = [...groups.values()].sort((a, b) => b.matches.length - a.matches.length || naturally(a.name, b.name));
  return [...all, rest].filter(({ name, matches }) => matches.length > 0 && (only === null || name === only));
}
