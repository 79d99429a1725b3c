"""One process of the program, which loads suites and runs their tests on request."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from . import _binary
from ._run import RunthroughError


class Server:
    def __init__(self, switches: list[str], folder: Path) -> None:
        self._command = [_binary.find(), "test-server", *switches]
        self._folder = folder
        self._process: subprocess.Popen[str] | None = None
        self._loaded: dict[Path, dict[str, Any]] = {}
        self._by_file: dict[Path, dict[str, list[int]]] = {}

    def load(self, suite: Path) -> dict[str, Any]:
        if suite not in self._loaded:
            shown = suite.relative_to(self._folder) if suite.is_relative_to(self._folder) else suite
            self._loaded[suite] = self._ask({"load": str(shown)})
        return self._loaded[suite]

    def tests_in(self, suite: Path, file: Path) -> list[int]:
        """The indexes of the suite's tests that are written in this file."""
        if suite not in self._by_file:
            by_file = self._by_file[suite] = {}
            for index, test in enumerate(self.load(suite)["tests"]):
                by_file.setdefault(os.path.normpath(self._folder / test["file"]), []).append(index)
        return self._by_file[suite].get(str(file), [])

    def run(self, suite: Path, index: int) -> dict[str, Any]:
        return self._ask({"run": self.load(suite)["tests"][index]["id"]})

    def finish(self, suite: Path, *, play_all: bool) -> dict[str, Any]:
        """What only the suite's tests together show. With `play_all`, also those that other processes ran."""
        return self._ask({"play_all_and_close" if play_all else "close": self.load(suite)["tests"][0]["id"]})

    def close(self) -> None:
        if self._process:
            self._process.communicate()
        self._process, self._loaded = None, {}

    def _ask(self, request: dict[str, object]) -> dict[str, Any]:
        process = self._process = self._process or subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            cwd=self._folder,
            env=_binary.environment(),
        )
        assert process.stdin and process.stdout
        try:
            print(json.dumps(request), file=process.stdin, flush=True)
            answer = process.stdout.readline()
            if not answer:
                raise RunthroughError(f"runthrough ended with the status {process.wait()}")
        except BaseException:
            # After a time-out, the late answer would be taken for that of the next test.
            process.terminate()
            self.close()
            raise
        return dict(json.loads(answer))
