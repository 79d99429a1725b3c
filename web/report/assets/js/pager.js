// `<run-pager>`: the way back to the list, and on to the next run that its filter leaves.

import { findAll, make } from "./dom.js";
import { addressOf, RunList } from "./list.js";
import { currentPlace, followPlace, goTo, placeWith } from "./place.js";

class RunPager extends HTMLElement {
  #back = make("a", { title: "Key: Escape" }, "← Runs");
  #position = make("span", { class: "note" });
  #previous = make("a", { class: "small", title: "Key: [" }, "Previous");
  #next = make("a", { class: "small", title: "Key: ]" }, "Next");
  /** @type {AbortController | undefined} */
  #connection;

  connectedCallback() {
    const { signal } = (this.#connection = new AbortController());
    this.replaceChildren(this.#back, this.#position, this.#previous, this.#next);
    signal.addEventListener("abort", followPlace(this.#show));
    addEventListener("listed", this.#show, { signal });
    addEventListener("keydown", this.#press, { signal });
    this.#show();
  }

  disconnectedCallback() {
    this.#connection?.abort();
  }

  #show = () => {
    const { run, query } = currentPlace();
    const list = findAll(this.closest("main") ?? document, "run-list").at(0);
    const matches = list instanceof RunList ? list.groups.flatMap((group) => group.matches) : [];
    const seen = new Set();
    const once = matches.filter(({ row }) => !seen.has(row) && seen.add(row));
    const index = once.findIndex(({ row }) => row.anchor === run);
    const subject = query.get("only") ?? query.get("rule");
    this.#back.href = placeWith("");
    this.#position.textContent =
      index < 0 ? "" : `${index + 1} of ${once.length}${subject === null ? "" : `: ${subject}`}`;
    for (const [link, match] of /** @type {const} */ ([
      [this.#previous, once[index - 1]],
      [this.#next, index < 0 ? undefined : once[index + 1]],
    ])) {
      if (match) link.href = addressOf(match, "");
      else link.removeAttribute("href");
    }
  };

  #press = (/** @type {KeyboardEvent} */ key) => {
    const isTyping = key.target instanceof Element && key.target.closest("input, select, [contenteditable]") !== null;
    if (isTyping || key.metaKey || this.offsetParent === null) return;
    const link = { Escape: this.#back, "[": this.#previous, "]": this.#next }[key.key];
    if (link?.hasAttribute("href")) goTo(link.getAttribute("href") ?? "");
  };
}

customElements.define("run-pager", RunPager);
