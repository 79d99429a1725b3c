"""Which code is the user's own, as against Python's, a library's or ours."""

import os
import sys
import sysconfig
from functools import cache, lru_cache
from pathlib import Path
from types import ModuleType

_OURS = str(Path(__file__).parent)
_STANDARD = tuple({os.path.realpath(sysconfig.get_path(name)) + os.sep for name in ("stdlib", "platstdlib")})
_INSTALLED = ("site-packages", "dist-packages")
_claimed: list[str] = []


def claim(package: ModuleType) -> None:
    """The agent's package is the user's own, even where it is installed among libraries."""
    folders = [folder + os.sep for folder in getattr(package, "__path__", [])]
    _claimed.extend(folders or [getattr(package, "__file__", None) or "<none>"])
    has_file.cache_clear()
    _modules_up_to.cache_clear()


def is_ours(file: str) -> bool:
    return file.startswith(_OURS) or file == "<string>"


@cache
def has_file(file: str) -> bool:
    if file.startswith(tuple(_claimed)):
        return True
    if file.startswith("<") or is_ours(file) or any(folder in file for folder in _INSTALLED):
        return False
    return not os.path.realpath(file).startswith(_STANDARD)


def has_module(module: object) -> bool:
    # A lazy module would import something if it were asked for an attribute.
    file = object.__getattribute__(module, "__dict__").get("__file__") if issubclass(type(module), ModuleType) else None
    return isinstance(file, str) and has_file(file)


def has_class(kind: type) -> bool:
    return has_module(sys.modules.get(kind.__module__))


_checked: dict[str, bool] = {}


def modules() -> list[ModuleType]:
    """By name. A process holds thousands of modules, so each is looked at once."""
    return _modules_up_to(len(sys.modules), next(reversed(sys.modules)))


@lru_cache(maxsize=1)
def _modules_up_to(count: int, latest: str) -> list[ModuleType]:
    loaded = dict(sys.modules)
    for name in loaded.keys() - _checked.keys():
        _checked[name] = has_module(loaded[name])
    return [loaded[name] for name in sorted(name for name, is_own in _checked.items() if is_own) if name in loaded]


def short_path(file: str) -> str:
    """The same on every machine."""
    if has_file(file):
        return Path(os.path.relpath(file)).as_posix()
    roots = [root for root in sys.path if root and file.startswith(root + os.sep)]
    return Path(os.path.relpath(file, max(roots, key=len)) if roots else file).as_posix()
