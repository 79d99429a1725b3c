// `runthrough ui` on a folder of the test's own, with its page.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { BINARY, writePack } from "./native.ts";
import { type Files, Playground } from "./playground.ts";
import { test as base, expect, SITE_FOLDER, watch } from "./test.ts";

export class Server {
  readonly folder: string;
  #process?: ChildProcess;

  constructor(folder: string) {
    this.folder = folder;
  }

  /** Returns its address. */
  async start(): Promise<string> {
    const started = spawn(BINARY, ["ui", this.folder, "--site", SITE_FOLDER], { env: { PATH: process.env.PATH } });
    this.#process = started;
    const [line] = (await once(createInterface({ input: started.stdout }), "line")) as [string];
    return line.replace("Open ", "");
  }

  async stop(): Promise<void> {
    if (this.#process?.kill()) await once(this.#process, "exit");
    this.#process = undefined;
  }

  read(file: string): string {
    return readFileSync(join(this.folder, file), "utf8");
  }

  /** As another editor would. */
  edit(file: string, change: (text: string) => string): void {
    writeFileSync(join(this.folder, file), change(this.read(file)));
  }
}

type OpenUi = (files: Files) => Promise<{ ui: Playground; server: Server }>;

export const test = base.extend<{ openUi: OpenUi }>({
  openUi: async ({ browser }, use) => {
    const [context, traffic] = [await browser.newContext(), { requests: [], errors: [] as string[] }];
    watch(context, traffic);
    let server: Server | undefined;
    await use(async (files) => {
      server = new Server(writePack(files));
      const page = await context.newPage();
      page.on("dialog", (dialog) => void dialog.accept());
      const ui = new Playground(page, await server.start());
      await ui.open();
      return { ui, server };
    });
    await context.close();
    await server?.stop();
    // Some tests stop the server.
    expect(traffic.errors.filter((error) => !/net::ERR_|status of 403/.test(error))).toEqual([]);
  },
});
