// Every test gets the built site on loopback, under a sub-path, and fails on any error in the console.

import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";
import { test as base, type BrowserContext, expect } from "@playwright/test";
import { Playground } from "./playground.ts";

export const SITE_FOLDER = "dist";
const SUB_PATH = "/team/project/";
const MEDIA_TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

/** What a browser context asked for and complained of. */
export interface Traffic {
  requests: string[];
  errors: string[];
}

export function watch(context: BrowserContext, traffic: Traffic): void {
  context.on("request", (request) => traffic.requests.push(request.url()));
  context.on("console", (message) => message.type() === "error" && traffic.errors.push(message.text()));
  context.on("weberror", (error) => traffic.errors.push(String(error.error())));
}

export const test = base.extend<{ traffic: Traffic; playground: Playground }, { site: string }>({
  site: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const server = createServer((request, response) => {
        const { pathname } = new URL(request.url ?? "", "http://127.0.0.1");
        const file = pathname.slice(SUB_PATH.length) || "index.html";
        const found = pathname.startsWith(SUB_PATH) ? readFile(join(SITE_FOLDER, file)) : Promise.reject(new Error());
        found.then(
          (body) => response.writeHead(200, { "content-type": MEDIA_TYPES[extname(file)] ?? "text/plain" }).end(body),
          () => response.writeHead(404).end(),
        );
      });
      await once(server.listen(0, "127.0.0.1"), "listening");
      await use(`http://127.0.0.1:${(server.address() as AddressInfo).port}${SUB_PATH}`);
      server.close();
    },
    { scope: "worker" },
  ],
  traffic: async ({ context }, use) => {
    const traffic: Traffic = { requests: [], errors: [] };
    watch(context, traffic);
    await use(traffic);
  },
  page: async ({ page, traffic, site }, use) => {
    await use(page);
    expect(traffic.errors).toEqual([]);
    expect(traffic.requests.filter((url) => url.startsWith("http") && !url.startsWith(site))).toEqual([]);
  },
  playground: async ({ page, site }, use) => {
    await use(new Playground(page, site));
  },
});

export { expect };
