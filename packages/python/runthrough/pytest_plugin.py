"""Makes a pytest test of each scenario and service check."""

import warnings
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from ._test_server import Server

SERVER = pytest.StashKey[Server]()
#: For each suite, the indexes of its tests that this process has begun.
BEGUN = pytest.StashKey[dict[Path, set[int]]]()
#: For each folder, the main files in it.
SUITES = pytest.StashKey[dict[Path, list[Path]]]()
MAIN_ARENA = "config.arena.yaml"
SWITCHES = {
    "deny-skips": "fail a scenario if it, or a judge check in it, is skipped",
    "deny-warnings": "make warnings errors",
    "offline": "forbid the network; live runs are skipped",
    "live": "also send scripted and recorded scenarios to the provider",
    "record": "record again what is missing or stale",
}


class RunthroughWarning(UserWarning):
    """Some input has no effect, or a check was skipped."""


def pytest_addoption(parser: pytest.Parser) -> None:
    for name, meaning in SWITCHES.items():
        parser.getgroup("runthrough").addoption(f"--runthrough-{name}", action="store_true", help=meaning)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "runthrough: a scenario or a service check of a Runthrough suite")
    config.pluginmanager.register(AllSkipped())


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix.lower() not in (".yaml", ".yml", ".json"):
        return None
    is_named = parent.session.isinitpath
    if _is_main_file(file_path) and (is_named(file_path) or file_path in _suites_in(file_path.parent, parent.config)):
        return SuiteFile.from_parent(parent, path=file_path, suite=file_path)
    # A scenario's file stands for itself only if the command line names it, or its folder, and not its whole suite.
    suite = next((suite for folder in file_path.parents for suite in _suites_in(folder, parent.config)), None)
    if suite and not any(is_named(path) for path in (suite, *suite.parents)):
        return SuiteFile.from_parent(parent, path=file_path, suite=suite)
    return None


def _is_main_file(path: Path) -> bool:
    return path.suffix in (".yaml", ".yml") and (path.stem in ("pack", "arena") or path.stem.endswith(".arena"))


def _suites_in(folder: Path, config: pytest.Config) -> list[Path]:
    """As on the command line, a config.arena.yaml stands for that Arena alone."""
    known = config.stash.setdefault(SUITES, {})
    if folder not in known:
        found = sorted(path for name in ("pack.y*ml", "*arena.y*ml") for path in folder.glob(name))
        is_one_arena = folder / MAIN_ARENA in found
        known[folder] = [
            path
            for path in found
            if _is_main_file(path) and (not is_one_arena or path.name == MAIN_ARENA or path.stem == "pack")
        ]
    return known[folder]


def _server(config: pytest.Config) -> Server:
    if SERVER not in config.stash:
        switches = [name for name in SWITCHES if config.getoption(f"--runthrough-{name}")]
        config.stash[SERVER] = Server(switches, config.invocation_params.dir)
        config.add_cleanup(config.stash[SERVER].close)
    return config.stash[SERVER]


class SuiteFile(pytest.File):
    def __init__(self, *, suite: Path, **others: Any) -> None:
        super().__init__(**others)
        self.suite = suite

    def collect(self) -> Iterator[pytest.Item]:
        server = _server(self.config)
        loaded = server.load(self.suite)
        if "error" in loaded:
            raise self.CollectError(loaded["error"])
        # Each of the suite's files may be collected, and one telling is enough.
        for warning in loaded.pop("warnings", []):
            self.warn(RunthroughWarning(warning))
        tests = loaded["tests"]
        for index in range(len(tests)) if self.path == self.suite else server.tests_in(self.suite, self.path):
            test = tests[index]
            # pytest would read `::` as a step into a class.
            name, at = test["name"].replace("::", "/"), (self.config.invocation_params.dir / test["file"], test["line"])
            item = Scenario.from_parent(self, name=name, suite=self.suite, index=index, at=at)
            item.add_marker("runthrough")
            item.extra_keyword_matches.update(test["tags"], [test["suite"]])
            yield item


class AllSkipped:
    """As for the command, a session is no pass if every scenario in it was skipped."""

    def __init__(self) -> None:
        self.outcomes: set[str] = set()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        # Under xdist only the report reaches the process that gives the exit code.
        report = (yield).get_result()
        report.is_of_runthrough = isinstance(item, Scenario) and report.when == "call"

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if getattr(report, "is_of_runthrough", False):
            self.outcomes.add(report.outcome)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.outcomes == {"skipped"} and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.outcomes == {"skipped"}:
            terminalreporter.line(
                "error: nothing ran, as every Runthrough scenario was skipped; -rs says why", red=True
            )


class Scenario(pytest.Item):
    def __init__(self, *, suite: Path, index: int, at: tuple[Path, int], **others: Any) -> None:
        super().__init__(**others)
        self.suite, self.index, self.at = suite, index, at

    def setup(self) -> None:
        begun = self.config.stash.setdefault(BEGUN, {})
        if self.suite not in begun:
            self.session.addfinalizer(self._finish_suite)
        begun.setdefault(self.suite, set()).add(self.index)

    def _finish_suite(self) -> None:
        server, begun = _server(self.config), self.config.stash[BEGUN].pop(self.suite)
        chosen = {item.index for item in self.session.items if isinstance(item, Scenario) and item.suite == self.suite}
        is_whole = len(chosen) == len(server.load(self.suite)["tests"])
        # Under xdist no worker has seen all the runs, so the one with the first test plays them again.
        is_shared_out = hasattr(self.config, "workerinput") and is_whole and begun != chosen
        ending = server.finish(self.suite, play_all=is_shared_out and 0 in begun)
        if ending["outcome"] == "failed":
            pytest.fail(f"the tests of {self.suite} fail when they are taken together\n{ending['text']}", pytrace=False)
        if ending["text"]:
            warnings.warn_explicit(ending["text"], RunthroughWarning, str(self.suite), 1)

    def runtest(self) -> None:
        ending = _server(self.config).run(self.suite, self.index)
        if ending["outcome"] == "skipped":
            raise pytest.skip.Exception(ending["text"], _use_item_location=True)
        if ending["outcome"] != "passed":
            pytest.fail(ending["text"], pytrace=False)
        if ending["text"]:
            warnings.warn_explicit(ending["text"], RunthroughWarning, str(self.at[0]), self.at[1])

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.at[0], self.at[1] - 1, self.name
