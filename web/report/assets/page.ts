// The script of report.html. It is embedded as it stands, so it must stay valid JavaScript: no annotations.

const box = document.querySelector("input[type=search]");
const runs = [...document.querySelectorAll(".run")];
const texts = new WeakMap();

// The graph is left out, as it names every state in every run.
const SEARCHED = ":scope > summary, .about, .run-body > .note, .timeline, noscript";
const MARKUP = /<svg .*?<\/svg>|<[^>]*>/gs;

box?.addEventListener("input", () => {
  const words = box instanceof HTMLInputElement ? box.value.toLowerCase().split(/\s+/) : [];
  for (const run of runs) {
    if (!texts.has(run)) {
      const parts = [...run.querySelectorAll(SEARCHED)].map(({ localName, textContent: text }) => {
        if (localName !== "noscript") return text;
        return text.replace(MARKUP, "").replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
      });
      texts.set(run, parts.join("\n").toLowerCase());
    }
    const text = String(texts.get(run));
    run.toggleAttribute("hidden", !words.every((word) => text.includes(word)));
  }
});

// A large report keeps each run's graph and timeline as text until the run is opened.
function unpackOpenRuns() {
  for (const packed of document.querySelectorAll(".run[open] noscript")) packed.outerHTML = packed.textContent;
}

addEventListener("toggle", unpackOpenRuns, { capture: true });
unpackOpenRuns();

// A graph that is larger than its frame starts on the state in which the run ended.
addEventListener(
  "toggle",
  ({ target }) => {
    const state = target instanceof Element ? target.querySelector(".run[open]:scope .state.current") : null;
    const frame = state?.closest(".figure");
    if (!state || !frame) return;
    const [inner, outer] = [state.getBoundingClientRect(), frame.getBoundingClientRect()];
    frame.scrollBy(
      inner.x - outer.x + (inner.width - outer.width) / 2,
      inner.y - outer.y + (inner.height - outer.height) / 2,
    );
  },
  { capture: true },
);

// Not every browser opens the folds around a link's target by itself.
function revealTarget() {
  const target = document.getElementById(location.hash.slice(1));
  for (let fold = target?.closest("details"); fold; fold = fold.parentElement?.closest("details")) {
    fold.open = true;
  }
  target?.scrollIntoView();
}

addEventListener("hashchange", revealTarget);
revealTarget();
