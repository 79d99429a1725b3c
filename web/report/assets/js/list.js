// `<run-list>`: the runs that the place's filter leaves, grouped by what broke.

import { counted, findAll, make, verdictBadge } from "./dom.js";
import { Filters } from "./filters.js";
import { longList } from "./long-list.js";
import { currentPlace, followPlace, placeWith } from "./place.js";
import { filtered, grouped, sortByName } from "./selection.js";

/** Beside other groups, one shows this many of its runs. */
const RUNS_OF_A_GROUP = 4;
const FAULT_LINKS = 4;

/**
 * @typedef {import("./selection.js").Listing} Listing
 * @typedef {import("./selection.js").Match} Match
 * @typedef {(words: string) => string[] | Promise<string[]>} Search Gives the anchors of the runs that have them all.
 */

/**
 * It keeps the filter, and with `only` the group, so that the next run is one that broke in the same way.
 * @param {Match} match
 * @param {string} group
 * @param {number} [event]
 */
export const addressOf = ({ row, faults }, group, event = faults[0]?.event) =>
  placeWith(row.anchor, { event: String(event ?? ""), ...(group === "" ? {} : { only: group }) });

export class RunList extends HTMLElement {
  /** @type {Listing} */
  #listing = { rules: [], marks: {}, rows: [] };
  /** @type {Search} */
  #search = () => [];
  /** @type {{ words: string, anchors: Promise<Set<string>> } | undefined} */
  #searched;
  /** The query that is drawn, or is about to be. @type {string | undefined} */
  #query;
  #filters = new Filters();
  #body = make("div", { class: "run-groups" });
  /** @type {(() => void) | undefined} */
  #stopFollowing;
  /** All that the filter leaves. @type {import("./selection.js").Group[]} */
  groups = [];

  connectedCallback() {
    this.replaceChildren(this.#filters.element, this.#body);
    this.#stopFollowing = followPlace((isLink) => void this.#follow(isLink));
  }

  disconnectedCallback() {
    this.#stopFollowing?.();
  }

  /**
   * @param {Listing} listing
   * @param {Search} search
   */
  show(listing, search) {
    sortByName(listing.rows);
    [this.#listing, this.#search, this.#searched, this.#query] = [listing, search, undefined, undefined];
    return this.#follow(false);
  }

  /** @param {string} run */
  has(run) {
    return this.#listing.rows.some(({ anchor }) => anchor === run);
  }

  /** @param {boolean} isLink */
  async #follow(isLink) {
    const { run, query } = currentPlace();
    query.delete("event");
    const [asked, words] = [query.toString(), query.get("q")?.trim() ?? ""];
    if (asked !== this.#query) {
      this.#query = asked;
      const listing = this.#listing;
      this.ariaBusy = "true";
      const anchors = words === "" ? undefined : await this.#find(words);
      if (asked !== this.#query || listing !== this.#listing) return;
      this.#draw(anchors ? listing.rows.filter(({ anchor }) => anchors.has(anchor)) : listing.rows, query);
      this.ariaBusy = "false";
      dispatchEvent(new Event("listed"));
      if (isLink && run === "") this.scrollIntoView({ block: "start" });
    }
    for (const row of findAll(this, ".run")) row.classList.toggle("current", row.dataset.run === currentPlace().run);
  }

  /** @param {string} words */
  #find(words) {
    if (this.#searched?.words !== words) {
      this.#searched = { words, anchors: Promise.resolve(this.#search(words)).then((anchors) => new Set(anchors)) };
    }
    return this.#searched.anchors;
  }

  /**
   * @param {Listing["rows"]} found
   * @param {URLSearchParams} query
   */
  #draw(found, query) {
    const { rows, rules, marks } = this.#listing;
    this.#filters.show(this.#listing, found, query);
    this.groups = grouped(filtered(found, query), query, rules);
    const marked = Object.entries(marks).map(([mark, anchors]) => ({ mark, anchors: new Set(anchors) }));
    const namesPacks = rows.some(({ pack }) => pack !== rows[0]?.pack);
    const commonChips =
      (rows.length > RUNS_OF_A_GROUP ? rows[0]?.chips : [])?.filter((chip) =>
        rows.every(({ chips }) => chips.includes(chip)),
      ) ?? [];
    const chipsOf = (/** @type {Match} */ { row }) => [
      ...(namesPacks ? [row.pack] : []),
      ...row.chips.filter((chip) => !commonChips.includes(chip)),
      ...marked.filter(({ anchors }) => anchors.has(row.anchor)).map(({ mark }) => mark),
    ];
    const groups = this.groups.map(({ name, kind, matches }) => {
      const isAlone = this.groups.length === 1;
      const shown =
        isAlone || name === "" || matches.length === RUNS_OF_A_GROUP + 1 ? matches : matches.slice(0, RUNS_OF_A_GROUP);
      const faults = matches.reduce((sum, match) => sum + match.faults.length, 0);
      const heading = make(
        "div",
        { class: "group-head" },
        kind === "" ? undefined : make("span", { class: "chip" }, kind),
        make("h3", {}, name || "No fault"),
        make(
          "span",
          { class: "note" },
          counted(matches.length, "run") + (faults > matches.length ? `, ${faults} times` : ""),
        ),
        shown === matches
          ? undefined
          : make("a", { href: placeWith("", { only: name }) }, `Show all ${matches.length}`),
      );
      const list = longList(shown, (match) =>
        drawRow(match, isAlone && !query.has("only") ? "" : name, chipsOf(match)),
      );
      return make("div", { class: "group" }, isAlone && name === "" ? undefined : heading, list);
    });
    this.#body.replaceChildren(...groups, groups.length > 0 ? "" : make("p", { class: "note" }, "No run matches."));
  }
}

/**
 * @param {Match} match
 * @param {string} group
 * @param {string[]} chips
 */
function drawRow(match, group, chips) {
  const { row, faults } = match;
  const gist = faults[0]?.text ?? row.gist;
  const links = faults.slice(0, faults.length > 1 ? FAULT_LINKS : 0).map(({ event, call, text }, index) => {
    const label = call === undefined ? `fault ${index + 1}` : `call ${call}`;
    return make("a", { class: "badge failed", href: addressOf(match, group, event), title: text }, label);
  });
  const unlinked =
    faults.length > FAULT_LINKS ? make("span", { class: "note" }, `+${faults.length - FAULT_LINKS}`) : undefined;
  return make(
    "div",
    { class: `run ${row.verdict} ${row.anchor === currentPlace().run ? "current" : ""}`, "data-run": row.anchor },
    verdictBadge(row.verdict),
    make("a", { class: "run-name", href: addressOf(match, group), title: gist }, row.name),
    make("span", { class: "gist" }, gist),
    make("span", { class: "chips" }, ...links, unlinked, ...chips.map((chip) => make("span", { class: "chip" }, chip))),
  );
}

customElements.define("run-list", RunList);
