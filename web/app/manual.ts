// The manual as pages of the site.
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Marked } from "marked";

/** As GitHub makes it, so that links work in both places. */
const anchorOf = (heading: string) =>
  heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N}\s_-]/gu, "")
    .replace(/\s/g, "-");

/** Where a link leads in the site; nowhere if it is to the project's other files. */
function targetOf(href: string): string | undefined {
  if (/^(https?:|#)/.test(href)) return href;
  const page = /^(?:docs\/)?([a-z-]+)\.md(#.*)?$/.exec(href.replace("../README.md", "index.md"));
  return page ? `${page[1] ?? ""}.html${page[2] ?? ""}` : undefined;
}

const markdown = new Marked({
  walkTokens(token) {
    if (token.type === "image") token.href = String(token.href).replace(/^docs\//, "");
  },
  renderer: {
    heading({ text, tokens, depth }) {
      return `<h${depth} id="${anchorOf(text)}">${this.parser.parseInline(tokens)}</h${depth}>\n`;
    },
    link({ href, tokens }) {
      const [target, text] = [targetOf(href), this.parser.parseInline(tokens)];
      return target === undefined ? text : `<a href="${encodeURI(target)}">${text}</a>`;
    },
  },
});

function page(source: string): string {
  const body = markdown.parse(source, { async: false });
  const title = /<h1[^>]*>(.*?)<\/h1>/.exec(body)?.[1]?.replace(/<[^>]*>/g, "") ?? "Manual";
  return `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · Runthrough manual</title><link rel="icon" href="../icon.svg">
<link rel="stylesheet" href="../theme.css"><link rel="stylesheet" href="manual.css"></head>
<body><nav><a href="index.html">Manual</a><a href="tutorial.html">Tutorial</a><a href="assertions.html">Assertions</a>
<a href="format.html">Keys</a><a href="../">Playground</a></nav><main>${body}</main></body></html>
`;
}

export function writeManual(folder: string): void {
  mkdirSync(folder, { recursive: true });
  const names = readdirSync("docs").filter((name) => name.endsWith(".md"));
  const sources = [["README.md", "index.md"] as const, ...names.map((name) => [join("docs", name), name] as const)];
  for (const [source, name] of sources) {
    writeFileSync(join(folder, name.replace(/md$/, "html")), page(readFileSync(source, "utf8")));
  }
  cpSync("docs/images", join(folder, "images"), { recursive: true });
  cpSync("web/app/styles/manual.css", join(folder, "manual.css"));
}
