"""The scenario's clock, in place of the machine's. Timers and sleeps keep the real one."""

import ctypes
import datetime
import gc
import sys
import time
from collections.abc import Callable
from typing import Any

from . import own_code
from .hooks import wrap


def seconds(written: str | None) -> float | None:
    """Since 1970, of a time such as 2027-07-15T09:00:00.5Z."""
    if written is None:
        return None
    whole, _, fraction = written.removesuffix("Z").partition(".")
    return datetime.datetime.fromisoformat(f"{whole}+00:00").timestamp() + float(f"0.{fraction}")


class Clock:
    """Made before the agent is imported, so that `from time import time` gets it too."""

    def __init__(self, now: float | None) -> None:
        #: Seconds since 1970, or None for the machine's time.
        self.now = now
        self.was_read_by_own_code = False
        self._take_over_time()
        self._take_over_datetime()

    def _read(self, depth: int) -> float | None:
        if not self.was_read_by_own_code:
            caller = sys._getframe(depth).f_code.co_filename
            # A dataclass's `__init__`, which calls a `default_factory`, has no file.
            caller = sys._getframe(depth + 1).f_code.co_filename if caller == "<string>" else caller
            self.was_read_by_own_code = own_code.has_file(caller)
        return self.now

    def _take_over_time(self) -> None:
        @wrap(time, "time")
        def since_1970(original: Callable[[], float]) -> float:
            return original() if (now := self._read(3)) is None else now

        @wrap(time, "time_ns")
        def nanoseconds(original: Callable[[], int]) -> int:
            return original() if (now := self._read(3)) is None else round(now * 1e6) * 1000

        @wrap(time, "strftime")
        def text(original: Callable[..., str], pattern: str, *moment: Any) -> str:
            return original(pattern, *(moment or [time.localtime(self._read(3))]))

        def parts(original: Callable[[float | None], Any], moment: float | None = None) -> Any:
            return original(self._read(3) if moment is None else moment)

        for name in ("localtime", "gmtime", "ctime"):
            wrap(time, name)(parts)
        # A class may hold one of these as an attribute, as `logging.Formatter` does. A function would bind to it.
        for name in ("time", "time_ns", "strftime", "localtime", "gmtime", "ctime"):
            setattr(time, name, staticmethod(getattr(time, name)))

    def _take_over_datetime(self) -> None:
        def stamp() -> float:
            return time.time() if (now := self._read(3)) is None else now

        def now(cls: type[datetime.datetime], tz: datetime.tzinfo | None = None) -> datetime.datetime:
            return cls.fromtimestamp(stamp(), tz)

        def utcnow(cls: type[datetime.datetime]) -> datetime.datetime:
            return cls.fromtimestamp(stamp(), datetime.timezone.utc).replace(tzinfo=None)

        def today(cls: type[datetime.date]) -> datetime.date:
            return cls.fromtimestamp(stamp())

        _set_class_method(datetime.datetime, now)
        _set_class_method(datetime.datetime, utcnow)
        _set_class_method(datetime.date, today)


def _set_class_method(kind: type, method: Callable[..., Any]) -> None:
    """On a built-in class itself: a subclass in its place would be a type that Pydantic and drivers do not know."""
    gc.get_referents(kind.__dict__)[0][method.__name__] = classmethod(method)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))
