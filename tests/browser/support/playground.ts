// The things that a user does in the playground.

import { readFile } from "node:fs/promises";
import { deflateSync } from "node:zlib";
import { expect, type Locator, type Page } from "@playwright/test";

export type Files = Record<string, string>;

export function linkFragment(files: Files, name = "shared"): string {
  return `#pack=1.${deflateSync(JSON.stringify({ format: 1, name, files })).toString("base64url")}`;
}

export class Playground {
  readonly page: Page;
  readonly site: string;
  readonly editor: Locator;
  /** The first line with an error, whose `data-message` is shown under it. */
  readonly markedLine: Locator;
  readonly headline: Locator;
  /** Its `data-state` is the verdict, or why there is none. */
  readonly status: Locator;
  readonly notice: Locator;
  readonly picker: Locator;

  constructor(page: Page, site: string) {
    this.page = page;
    this.site = site;
    this.editor = page.locator(".cm-content");
    this.markedLine = page.locator(".cm-line[data-message]").first();
    this.headline = page.locator(".summary-headline:visible");
    this.status = page.locator(".status");
    this.notice = page.locator(".notice");
    this.picker = page.getByRole("combobox", { name: "Pack" });
  }

  async open(address = ""): Promise<void> {
    await this.page.goto(this.site + address);
    await expect(this.headline.or(this.page.locator(".status[data-state=unloaded]")).first()).toBeVisible();
  }

  async openFiles(files: Files): Promise<void> {
    await this.open(linkFragment(files));
  }

  /** Waits until the results are those of the files as they now are. */
  async settle(): Promise<void> {
    await expect(this.page.locator(".panel")).toHaveAttribute("aria-busy", "false");
  }

  button(name: string): Locator {
    return this.page.getByRole("button", { name, exact: true });
  }

  file(path: string): Locator {
    return this.page.getByRole("navigation", { name: "Files" }).getByTitle(path, { exact: true });
  }

  async menu(name: string, item: string): Promise<void> {
    await this.page.locator(".menu > summary", { hasText: name }).click();
    await this.button(item).click();
  }

  /** The labels under "Your work". */
  get savedCopies(): Locator {
    return this.picker.locator("optgroup[label='Your work'] option");
  }

  async nameFile(button: "New" | "Rename", path: string): Promise<void> {
    await this.button(button).click();
    await this.page.getByLabel("File path").fill(path);
    await this.page.keyboard.press("Enter");
  }

  /** Types over the first line that holds `old`, keeping its indentation. */
  async retype(old: string, line: string): Promise<void> {
    await this.editor
      .locator(".cm-line", { hasText: old })
      .first()
      .click({ position: { x: 8, y: 8 } });
    await this.page.keyboard.press("End");
    await this.page.keyboard.press("Shift+Home");
    await this.page.keyboard.insertText(line);
  }

  async choose(open: () => Promise<void>, files: string | { name: string; buffer: Buffer }): Promise<void> {
    const [chooser] = await Promise.all([this.page.waitForEvent("filechooser"), open()]);
    await chooser.setFiles(typeof files === "string" ? files : { ...files, mimeType: "application/octet-stream" });
  }

  async pickFile(name: string, content: Uint8Array | string): Promise<void> {
    await this.choose(() => this.menu("Open", "A zip, a log or results.json…"), { name, buffer: Buffer.from(content) });
  }

  /** Drags a file or folder from the disk onto the page. */
  async drop(path: string | string[], place = { x: 900, y: 20 }): Promise<void> {
    const devtools = await this.page.context().newCDPSession(this.page);
    const data = { items: [], files: [path].flat(), dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"] as const) {
      await devtools.send("Input.dispatchDragEvent", { type, ...place, data });
    }
  }

  async download(item: string): Promise<Buffer> {
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.menu("Download", item)]);
    return readFile(await download.path());
  }
}
