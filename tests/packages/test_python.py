"""The wheel."""

import pytest

COUNTING = """
import asyncio, decimal, os, runthrough
print("noise at import")

{kind} answer(turn):
    print("noise", flush=True)
    os.system("echo noise of a child")
    turn.state["turns"] = turn.state.get("turns", 0) + 1
    if turn.user == "crash":
        raise ValueError("no such order")
    store = {{"turns": turn.state["turns"], "messages": len(turn.messages), "price": decimal.Decimal("1.5")}}
    return {{"reply": f"caf\\u00e9 {{os.getpid()}}", "store": store}}

runthrough.serve(answer)
"""


def test_a_pack_runs_under_the_command_pytest_and_the_ui(python):
    python.start_agent_pack("python")
    for flags in [[], ["-n", "2"]]:
        said = python.run("pytest", "-rs", *flags, exits=1)
        assert "1 failed, 1 passed, 1 skipped" in said
        assert "desk/scenarios/farewell.yaml:5" in said and "no judge is set" in said
    assert "1 passed, 2 deselected" in python.run("pytest", "-k", "opening")
    assert "1 failed, 2 deselected" in python.run("pytest", "-k", "late", exits=1)
    assert "1 passed in" in python.run("pytest", "desk/scenarios/opening-hours.yaml")
    assert "1 passed in" in python.run("pytest", "desk/pack.yaml::opening-hours")
    assert "2 failed, 1 passed" in python.run("pytest", "desk/scenarios", "--runthrough-deny-skips", exits=1)
    python.check_ui()
    python.write("desk/scenarios/judged.yaml", "trns: []")
    assert "did you mean `turns`" in python.run("pytest", exits=2)


def test_pytest_starts_the_program_once(python):
    for name in ["one", "two"]:
        python.run("runthrough", "init", name)
    hook = "import sys\nsys.addaudithook(lambda event, _: event == 'subprocess.Popen' and print('STARTED'))"
    python.write("conftest.py", hook)
    said = python.run("pytest", "-s")
    assert "2 passed" in said and said.count("STARTED") == 1


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_serve_keeps_sessions_apart_and_prints_out_of_the_way(python, kind):
    python.write("adapter.py", COUNTING.format(kind=kind))
    python.write("pack.yaml", "format: 1\nname: desk\nagent: {command: [python3, adapter.py], reuse: true}")
    for name in "ab":
        python.write(
            f"scenarios/{name}.yaml",
            "turns: [user: Hi, user: Bye]\nexpect: [store: {turns: 2, messages: 3, price: 1.5}, content_includes: café]",
        )
    script = "import runthrough; r = runthrough.run('.', '-j', '1'); assert r, r.output; print(len({str(run['session']['messages']) for run in r.runs}))"
    assert python.run("python", "-c", script) == "1\n"
    python.write("scenarios/a.yaml", "turns: [{user: crash, expect: [content_includes: x]}]")
    assert "ValueError: no such order" in python.run("python", "-c", script, exits=1)


def test_run_raises_if_nothing_ran(python):
    assert "RunthroughError: error: there is no pack.yaml" in python.run(
        "python", "-c", "import runthrough; runthrough.run()", exits=1
    )


def test_the_starter_adapter_has_the_packages_types(python):
    python.run("python", "-m", "runthrough", "init", "--agent", "python")
    python.run("mypy", "--strict", "adapter.py")


def test_what_only_all_runs_show_fails_pytest_too(python):
    python.write_pack_with_a_key_that_no_run_has()
    for flags in [[], ["-n", "2"]]:
        said = python.run("pytest", *flags, exits=1)
        assert "2 passed, 1 error" in said and "no run had `refunds`" in said
    assert "1 passed" in python.run("pytest", "--runthrough-deny-warnings", "-k", "unpaid")


def test_pytest_passes_only_if_the_command_does(python, row):
    exits = python.write_row(row)
    if row["name"] == "does not load":
        python.run("pytest", exits=pytest.ExitCode.INTERRUPTED)
        return
    for words in [[], ["desk/scenarios"], ["-n", "2"]]:
        python.run("pytest", *words, exits=exits)


def test_a_warning_of_a_run_is_shown(python):
    python.write("agent.py", 'import sys\nfor line in sys.stdin: print(\'{"reply": "Hello", "elapsed_ms": 3}\')')
    python.write("pack.yaml", "format: 1\nname: desk\nagent: {command: [python3, agent.py]}")
    python.write("scenarios/a.yaml", "turns: [{user: Hi, expect: [content_includes: Hello]}]")
    assert "elapsed_ms" in python.run("pytest")


def test_a_folder_is_listed_once_however_many_scenarios_it_has(python):
    python.run("runthrough", "init")
    for number in range(100):
        python.write(f"scenarios/{number}.yaml", "turns: [{user: Hi, model: [say: Hi], expect: [min_length: 1]}]")
    hook = "import sys\nsys.addaudithook(lambda event, _: event == 'pathlib.Path.glob' and print('LISTED'))"
    python.write("conftest.py", hook)
    said = python.run("pytest", "-s", "--collect-only", "scenarios")
    assert "101 tests collected" in said and 0 < said.count("LISTED") < 50
