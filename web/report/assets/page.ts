// The script of report.html. It is embedded as it stands, so it must stay valid JavaScript: no annotations.

const box = document.querySelector("input[type=search]");
const runs = [...document.querySelectorAll(".run")];
const texts = new WeakMap();

box?.addEventListener("input", () => {
  const words = box instanceof HTMLInputElement ? box.value.toLowerCase().split(/\s+/) : [];
  for (const run of runs) {
    if (!texts.has(run)) {
      // The graph is left out, as it names every state in every run.
      const parts = [...run.querySelectorAll(":scope > summary, .about, .run-body > .note, .timeline")];
      texts.set(run, parts.map((part) => part.textContent.toLowerCase()).join("\n"));
    }
    const text = String(texts.get(run));
    run.toggleAttribute("hidden", !words.every((word) => text.includes(word)));
  }
});

// A large report keeps its graphs as text until they are shown.
function drawGraphs() {
  for (const graph of document.querySelectorAll(".run[open] .figure > noscript, .figure:not(.run *) > noscript")) {
    graph.outerHTML = graph.textContent;
  }
}

addEventListener("toggle", drawGraphs, { capture: true });
drawGraphs();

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
