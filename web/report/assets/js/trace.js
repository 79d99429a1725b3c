// `<run-trace>`: choosing a line of the timeline moves the detail, the graph, the store and the editor with it.

import { finishDetail } from "./detail.js";
import { bringIntoFrame, findAll, findOne, smallButton } from "./dom.js";
import { markGraph } from "./graph.js";
import { currentPlace, followPlace, placeWith, shiftTo } from "./place.js";
import { StoreView } from "./store.js";

/** For ids that are unique in the page. */
let linesChosen = 0;

const eventsOf = (/** @type {HTMLElement | undefined} */ line) => line?.dataset.events?.split(" ") ?? [];

class RunTrace extends HTMLElement {
  /** @type {HTMLElement[]} */
  #lines = [];
  /** @type {HTMLElement[]} */
  #details = [];
  /** @type {Set<HTMLElement>} */
  #finished = new Set();
  #chosen = -1;
  /** @type {StoreView | undefined} */
  #store;
  /** @type {(() => void) | undefined} */
  #stopFollowing;
  // A frame that is hidden cannot scroll, so the chosen line is brought into view whenever there is new room.
  #room = new ResizeObserver(() => {
    this.#bringIntoView();
  });

  connectedCallback() {
    const timeline = findOne(this, ".timeline");
    if (!timeline) return;
    if (this.#lines.length === 0) this.#start(timeline);
    this.#follow();
    this.#stopFollowing = followPlace(() => {
      this.#follow();
    });
    this.#room.observe(timeline);
  }

  disconnectedCallback() {
    this.#stopFollowing?.();
    this.#room.disconnect();
  }

  /** @param {HTMLElement} timeline */
  #start(timeline) {
    [this.#lines, this.#details] = [findAll(timeline, ".entry"), findAll(this, ".detail")];
    const store = findOne(this, ".store-view");
    this.#store = store && new StoreView(store, this.#lines);
    timeline.addEventListener("click", ({ target }) => {
      this.#pick(this.#lines.findIndex((line) => target instanceof Node && line.contains(target)));
    });
    timeline.addEventListener("keydown", (key) => {
      const index = key.altKey || key.ctrlKey || key.metaKey ? undefined : this.#destination(key.key);
      if (index === undefined) return;
      key.preventDefault();
      this.#pick(index);
    });
    this.#addJump("Next fault", "f", ".fault");
    this.#addJump("Next write", "w", "[data-changes]");
    const graph = findOne(this, ".graph-pane");
    const fit = smallButton("Fit", () => {
      fit.ariaPressed = String(graph?.classList.toggle("fits"));
      this.#bringIntoView();
    });
    fit.ariaPressed = "false";
    graph?.firstElementChild?.append(fit);
    this.classList.add("live");
  }

  /**
   * @param {string} label
   * @param {string} key
   * @param {string} selector
   */
  #addJump(label, key, selector) {
    if (!this.#lines.some((line) => line.matches(selector))) return;
    const button = smallButton(label, () => {
      this.#pick(this.#destination(key) ?? -1);
    });
    button.title = `Key: ${key}`;
    findOne(this, ".timeline-pane > .pane-head")?.append(button);
  }

  /**
   * The line to which a key leads.
   * @param {string} key
   */
  #destination(key) {
    const matching = (/** @type {string} */ selector) =>
      this.#lines.flatMap((line, index) => (line.matches(selector) ? [index] : []));
    const next = (/** @type {string} */ selector) => matching(selector).find((index) => index > this.#chosen);
    const turnStart = ".turn-name + .entry, .end";
    /** @type {Record<string, () => number | undefined>} */
    const keys = {
      ArrowUp: () => this.#chosen - 1,
      ArrowDown: () => this.#chosen + 1,
      ArrowLeft: () => matching(turnStart).findLast((index) => index < this.#chosen),
      ArrowRight: () => next(turnStart),
      Home: () => 0,
      End: () => this.#lines.length - 1,
      f: () => next(".fault") ?? matching(".fault")[0],
      w: () => next("[data-changes]") ?? matching("[data-changes]")[0],
    };
    return keys[key]?.();
  }

  /** Shows the event that the place names, else the first fault, else the start. */
  #follow() {
    const { run, query } = currentPlace();
    if (run !== this.id && this.#chosen >= 0) return;
    const event = run === this.id ? query.get("event") : null;
    const named = this.#lines.findIndex((line) => event !== null && eventsOf(line).includes(event));
    const firstFault = this.#lines.findIndex((line) => line.matches(".fault"));
    this.#show(named >= 0 ? named : Math.max(0, firstFault));
  }

  /**
   * The reader's own choice.
   * @param {number} index
   */
  #pick(index) {
    const line = this.#lines[index];
    if (!line) return;
    this.#show(index);
    if (currentPlace().run === this.id) shiftTo(placeWith(this.id, { event: eventsOf(line)[0] ?? "" }));
    if (line.dataset.place !== undefined) dispatchEvent(new CustomEvent("source", { detail: line.dataset.place }));
  }

  /** @param {number} index */
  #show(index) {
    const [line, detail] = [this.#lines[index], this.#details[index]];
    if (!line || !detail || index === this.#chosen) return;
    this.#lines[this.#chosen]?.removeAttribute("aria-selected");
    this.#details[this.#chosen]?.classList.remove("chosen");
    this.#chosen = index;
    line.setAttribute("aria-selected", "true");
    line.id = `line-${++linesChosen}`;
    line.closest(".timeline")?.setAttribute("aria-activedescendant", line.id);
    if (!this.#finished.has(detail)) finishDetail(detail, line.matches(".check, .end") ? [] : this.#checksBeside(line));
    this.#finished.add(detail);
    detail.classList.add("chosen");
    detail.parentElement?.scrollTo(0, 0);
    this.#store?.showAfter(index);
    this.#bringIntoView();
  }

  /**
   * @param {HTMLElement} line
   * @returns {[HTMLElement, () => void][]}
   */
  #checksBeside(line) {
    return this.#lines.flatMap((other, index) => {
      const detail = other.parentElement === line.parentElement ? this.#details[index] : undefined;
      const choose = () => {
        this.#pick(index);
        findOne(this, ".timeline")?.focus({ preventScroll: true });
      };
      return (detail ? findAll(detail, ".event.assertion") : []).map(
        (check) => /** @type {[HTMLElement, () => void]} */ ([check, choose]),
      );
    });
  }

  #bringIntoView() {
    const [line, timeline, graph] = [this.#lines[this.#chosen], findOne(this, ".timeline"), findOne(this, ".figure")];
    if (line && timeline) bringIntoFrame(line, timeline);
    if (graph) markGraph(graph, this.#lines, this.#chosen);
  }
}

customElements.define("run-trace", RunTrace);
