"""`MODULE:OBJECT`, as a pack writes it."""

import difflib
import importlib
import sys
from typing import Any

from . import own_code
from .problems import Problem, summary, trace


def interpreter() -> str:
    return f"the interpreter is {sys.executable} (Python {sys.version.split()[0]}); `agent.interpreter` names another"


def resolve(reference: str, key: str) -> Any:
    holder, name = holder_of(reference, key)
    return getattr(holder, name)


def holder_of(reference: str, key: str) -> tuple[Any, str]:
    """What has the object as an attribute, and that attribute's name."""
    module_name, _, path = reference.partition(":")
    holder, described = _import(module_name, key), module_name
    _refuse_twin(holder, key)
    *parents, last = path.split(".")
    for name in parents:
        holder, described = _attribute(holder, name, described, key), f"{described}.{name}"
    _attribute(holder, last, described, key)
    return holder, last


def _refuse_twin(module: Any, key: str) -> None:
    """Each name of a module has its own data, so the agent would write to one while the other is watched."""
    for other in own_code.modules():
        if other is not module and other.__file__ == getattr(module, "__file__", None):
            message = f"{own_code.short_path(module.__file__)} is imported both as `{module.__name__}` and as `{other.__name__}`"
            raise Problem(message, key=key, detail="name the module as the agent's own code does")


def _attribute(holder: object, name: str, described: str, key: str) -> Any:
    try:
        return getattr(holder, name)
    except AttributeError:
        near = difflib.get_close_matches(name, dir(holder), n=1)
        file = getattr(holder, "__file__", None)
        where = f"it was imported from {own_code.short_path(file)}" if file else None
        detail = f"did you mean `{near[0]}`?" if near else where
        raise Problem(f"`{described}` has no `{name}`", key=key, detail=detail) from None


def _import(name: str, key: str) -> Any:
    try:
        return importlib.import_module(name)
    except BaseException as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            detail = f"it is looked for in the pack's folder and in those of `agent.path`\n{interpreter()}"
            raise Problem(f"there is no module `{error.name}`", key=key, detail=detail) from None
        detail = f"{trace(error)}\n{interpreter()}"
        raise Problem(f"importing `{name}` failed: {summary(error)}", key=key, detail=detail) from None
