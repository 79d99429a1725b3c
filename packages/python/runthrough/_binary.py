"""The program that was installed with this package."""

import os
import sys
from importlib import metadata


def find() -> str:
    for file in metadata.files("runthrough") or []:
        if file.name in ("runthrough", "runthrough.exe"):
            return os.path.abspath(file.locate())
    raise FileNotFoundError("the runthrough package has lost its program; install it again")


def environment() -> dict[str, str]:
    """Makes `python3` in a pack's command this Python, even if its virtual environment is not activated."""
    return {**os.environ, "PATH": os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])}
