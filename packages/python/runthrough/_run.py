"""Runs suites, and returns their results."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import _binary

PASSED, FAILED, UNFINISHED = 0, 1, 3


class RunthroughError(Exception):
    """A suite did not load, a flag was wrong, or nothing ran."""


@dataclass(frozen=True)
class Results:
    """It is true only if it passed."""

    exit_code: int
    #: What the command printed, with each failure.
    output: str
    #: The whole of results.json.
    data: dict[str, Any] = field(repr=False)

    @property
    def passed(self) -> bool:
        return self.exit_code == PASSED

    @property
    def runs(self) -> list[dict[str, Any]]:
        return list(self.data["runs"])

    def __bool__(self) -> bool:
        return self.passed


def run(path: str | os.PathLike[str] = ".", *flags: str) -> Results:
    """Does what `runthrough run PATH FLAGS...` does, and leaves no file behind unless a flag names it."""
    with tempfile.TemporaryDirectory() as out:
        done = subprocess.run(
            [_binary.find(), "run", *flags, "--ci", "--formats", "json", "--out", out, "--", os.fspath(path)],
            check=False,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            env=_binary.environment(),
        )
        if done.returncode not in (PASSED, FAILED, UNFINISHED):
            raise RunthroughError(done.stdout)
        return Results(done.returncode, done.stdout, json.loads(Path(out, "results.json").read_bytes()))
