"""The npm packages."""

COUNTING = """
import { serve } from "runthrough";
console.log("noise at import");
await serve(async ({ user, state, messages }) => {
  console.log("noise");
  if (user === "crash") throw new Error("no such order");
  state.turns = (state.turns ?? 0) + 1;
  return { reply: `café ${process.pid}`, store: { turns: state.turns, messages: messages.length } };
});
"""

RUNNING = """
import { run } from "runthrough";
const { passed, output, runs } = await run(".", "-j", "1");
if (!passed) throw new Error(output);
console.log(new Set(runs.map(({ session }) => JSON.stringify(session.messages))).size);
"""

TYPED = """
import { initSync, run as runFiles } from "@runthrough/wasm";
import { run, serve } from "runthrough";

export const uses = [initSync, runFiles({}).suites[0]?.length, (await run()).runs[0]?.verdict];
await serve<{ count: number }>(({ state }) => ({ reply: String(state.count?.toFixed()) }));
// @ts-expect-error A reply is text.
await serve(() => 1);
"""

IN_WASM = """
import { readFileSync } from "node:fs";
import { initSync, run } from "@runthrough/wasm";
initSync({ module: readFileSync(new URL(import.meta.resolve("@runthrough/wasm/runthrough-worker_bg.wasm"))) });
const files = ["pack.yaml", "scenarios/order-status.yaml"].map((path) => [path, readFileSync(path, "utf8")]);
console.log(JSON.parse(run(Object.fromEntries(files)).results).runs[0].verdict);
"""


def test_a_pack_runs_under_the_command_vitest_and_the_ui(node):
    node.start_agent_pack("node")
    node.run("runthrough", "run", exits=1)
    node.write("desk.test.js", 'import { testPacks } from "runthrough/vitest";\nawait testPacks("desk");')
    said = node.run("vitest", "run", exits=1)
    assert "1 failed | 1 passed | 1 skipped" in said and "desk/scenarios/farewell.yaml:5" in said
    assert "1 passed" in node.run("vitest", "run", "-t", "opening")
    node.check_ui()
    node.write("desk/scenarios/judged.yaml", "trns: []")
    assert "did you mean `turns`" in node.run("vitest", "run", exits=1)


def test_serve_keeps_sessions_apart_and_prints_out_of_the_way(node):
    node.write("adapter.js", COUNTING)
    node.write("running.js", RUNNING)
    node.write("pack.yaml", "format: 1\nname: desk\nagent: {command: [node, adapter.js], reuse: true}")
    for name in "ab":
        node.write(
            f"scenarios/{name}.yaml",
            "turns: [user: Hi, user: Bye]\nexpect: [store: {turns: 2, messages: 3}, content_includes: café]",
        )
    assert node.run("node", "running.js") == "1\n"
    node.write("scenarios/a.yaml", "turns: [{user: crash, expect: [content_includes: x]}]")
    assert "no such order" in node.run("node", "running.js", exits=1)


def test_the_packages_have_types_and_the_wasm_runs(node):
    node.write("typed.ts", TYPED)
    node.run("tsc", "--strict", "--noEmit", "--module", "nodenext", "--target", "esnext", "typed.ts")
    node.run("runthrough", "init")
    node.write("wasm.js", IN_WASM)
    assert node.run("node", "wasm.js") == "passed\n"


def test_what_only_all_runs_show_fails_vitest_too(node):
    node.write_pack_with_a_key_that_no_run_has()
    node.write("p.test.js", 'import { testPacks } from "runthrough/vitest";\nawait testPacks("p");')
    assert "no run had `refunds`" in node.run("vitest", "run", exits=1)
    assert "1 passed" in node.run("vitest", "run", "-t", "unpaid")


def test_vitest_passes_only_if_the_command_does(node, row):
    node.write("desk.test.js", 'import { testPacks } from "runthrough/vitest";\nawait testPacks("desk");')
    node.run("vitest", "run", exits=node.write_row(row))
