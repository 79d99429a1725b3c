"""Ways into a library's code."""

import functools
import importlib.util
import inspect
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, TypeVar

Wrapper = TypeVar("Wrapper", bound=Callable[..., Any])


class UnknownHook(Exception):
    """A framework lacks something that its driver stands on."""


def wrap(owner: object, name: str) -> Callable[[Wrapper], Wrapper]:
    """Puts the decorated function in the place of `owner.name`. Its first argument is the original."""
    original = getattr(owner, name, None)
    if original is None:
        raise UnknownHook(f"{getattr(owner, '__name__', owner)}.{name}")

    def install(wrapper: Wrapper) -> Wrapper:
        setattr(owner, name, around(original, wrapper))
        return wrapper

    return install


def around(original: Callable[..., Any], wrapper: Callable[..., Any]) -> Callable[..., Any]:
    """It keeps the original's signature and attributes, which frameworks read."""

    def plain(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        return await wrapper(original, *args, **kwargs)

    return functools.wraps(original)(awaited if inspect.iscoroutinefunction(wrapper) else plain)


def when_imported(name: str, then: Callable[[Any], None]) -> None:
    """Calls `then` with the module once it has loaded, and never loads it itself."""
    if name in sys.modules:
        then(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Watcher(name, then))


class _Watcher:
    def __init__(self, name: str, then: Callable[[Any], None]) -> None:
        self.name = name
        self.then = then
        self.is_searching = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != self.name or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        if spec and spec.loader:

            @wrap(spec.loader, "exec_module")
            def load(original: Callable[[ModuleType], None], module: ModuleType) -> None:
                original(module)
                if module.__name__ == name:
                    self.then(module)

        return spec
