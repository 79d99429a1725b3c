// The page gives the command's verdict or says that it is stale, and loses no text.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { runthrough } from "./support/native.ts";
import type { Files } from "./support/playground.ts";
import { expect } from "./support/test.ts";
import { test } from "./support/ui.ts";

const STATES_BY_EXIT_CODE = [/passed/, /failed/, /nothing|unloaded/, /error/];
const STEPS = 40;

test("each suite of the table has the command's verdict in the playground", async ({ playground }) => {
  const table = JSON.parse(readFileSync("tests/doors.json", "utf8")) as {
    name: string;
    exits: number;
    variables: object;
    files: Files;
  }[];
  // The playground has no gates.
  for (const { name, exits, files } of table.filter(({ variables }) => Object.keys(variables).length === 0)) {
    await playground.openFiles({ ...files, [`${name}.md`]: "" });
    await expect(playground.file(`${name}.md`)).toBeAttached();
    await playground.settle();
    await expect(playground.status, name).toHaveAttribute("data-state", STATES_BY_EXIT_CODE[exits] ?? "");
  }
});

/** Park and Miller's generator. */
function seeded(seed: number): <T>(choices: readonly T[]) => T {
  return <T>(choices: readonly T[]) => {
    seed = (seed * 48271) % 0x7fffffff;
    return choices[seed % choices.length] as T;
  };
}

for (const seed of (process.env.SEEDS ?? "1").split(",").map(Number)) {
  test(`random work in ui loses no text, and shows no false verdict (seed ${seed})`, async ({ openUi }) => {
    test.slow();
    const pick = seeded(seed);
    const scenario = "turns:\n  - user: Hi\n    expect:\n      - content_includes: Hello\n";
    const agent = (reply: string) => `while read -r line; do echo '{"reply": "${reply}"}'; done\n`;
    /** What each scenario's file should hold. */
    const texts = new Map(["a", "b", "c"].map((name) => [`scenarios/${name}.yaml`, scenario]));
    const deleted = new Map<string, string>();
    const pack = "format: 1\nname: desk\nagent: {command: [/bin/sh, agent.sh]}\n";
    const { ui, server } = await openUi({
      "pack.yaml": pack,
      "agent.sh": agent("Hello"),
      ...Object.fromEntries(texts),
    });
    const { page } = ui;
    let [step, isDown] = [0, false];

    const anyFile = () => pick([...texts.keys()]);
    const open = async () => {
      const file = anyFile();
      await ui.file(file).click();
      return [file, texts.get(file) ?? ""] as const;
    };
    const addition = () => pick([`# ${step}\n`, `# ${step}\n`, `      - content_includes: Hel # ${step}\n`]);
    const onThePage = {
      async edit() {
        const [[file, text], more] = [await open(), addition()];
        await ui.editor.focus();
        await page.keyboard.press("Control+End");
        await page.keyboard.insertText(more);
        texts.set(file, text + more);
      },
      async rename() {
        const [[file, text], path] = [await open(), `scenarios/s${step}.yaml`];
        await ui.nameFile("Rename", path);
        texts.set(path, text).delete(file);
      },
      async deleteOrBringBack() {
        const [gone] = deleted;
        if (gone) {
          await page
            .locator(".history li", { hasText: `Deleted ${gone[0]}` })
            .getByRole("button")
            .click();
          texts.set(...gone);
          deleted.clear();
        } else {
          const [file, text] = await open();
          await ui.button("Delete").click();
          deleted.set(file, text);
          texts.delete(file);
        }
      },
      async stopOrStartTheServer() {
        if (isDown) await page.goto(await server.start());
        else await server.stop();
        isDown = !isDown;
      },
    };
    const withTheServer = {
      reload: () => page.reload(),
      run: () => ui.button("Run").click(),
      runAgain: () => ui.button("Run").click(),
      async editOutside() {
        const [file, more] = [anyFile(), pick([addition(), "      - content_includes: Goodbye\n"])];
        server.edit(file, (text) => text.replace(/.*Goodbye\n/, "") + more);
        texts.set(file, server.read(file));
        await Promise.resolve();
      },
      async editTheAgent() {
        server.edit("agent.sh", () => agent(pick(["Hello, and Goodbye", "Go away"])));
        await Promise.resolve();
      },
    };

    const onDisk = () => {
      const files = readdirSync(join(server.folder, "scenarios")).map((name) => `scenarios/${name}`);
      return Object.fromEntries(files.map((file) => [file, server.read(file)]));
    };
    const verdicts = new Set<string>();
    while (++step < STEPS || isDown) {
      const [name, act] = pick(
        Object.entries<() => Promise<unknown>>({ ...onThePage, ...(isDown ? {} : withTheServer) }),
      );
      await test.step(`${step}: ${name}`, async () => {
        await act();
        if (isDown) return expect(ui.status).toHaveAttribute("data-state", "stale");
        await expect(() => {
          expect(onDisk()).toEqual(Object.fromEntries(texts));
        }).toPass({ timeout: 20_000 });
        // The second answer is to a request that was made after the step.
        await page.waitForResponse("**/api/changes");
        await page.waitForResponse("**/api/changes");
        await expect(async () => {
          const state = (await ui.status.getAttribute("data-state")) ?? "";
          if (!/stale|unplayed/.test(state)) {
            const exits = runthrough("run", server.folder, "--out", test.info().outputPath("out"));
            expect(state).toMatch(STATES_BY_EXIT_CODE[exits ?? -1] ?? "");
          }
          verdicts.add(state);
        }).toPass({ timeout: 20_000 });
        const [, text] = await open();
        expect(await ui.editor.locator(".cm-line").allTextContents()).toEqual(text.split("\n"));
      });
    }
    expect(verdicts.has("stale") && (verdicts.has("passed") || verdicts.has("failed"))).toBe(true);
  });
}
