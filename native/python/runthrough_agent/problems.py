"""What goes wrong, in words for the user."""

import dis
import traceback
from itertools import groupby

from . import own_code
from .channel import Message


class Problem(Exception):
    """`key` is the key of the pack's `agent` that is at fault."""

    def __init__(self, message: str, *, key: str = "python", detail: str | None = None) -> None:
        super().__init__(message)
        self.key = key
        self.detail = detail

    def to_json(self) -> Message:
        return {"key": self.key, "message": str(self), "detail": self.detail}


def summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__


def is_accident(error: BaseException) -> bool:
    """Whether it came about under the user's code, and not by a `raise` or an `assert` of theirs."""
    links, link = [], error.__traceback__
    while link:
        links.append(link)
        link = link.tb_next
    files = [link.tb_frame.f_code.co_filename for link in links]
    if not any(map(own_code.has_file, files)):
        return False
    instruction = dis.opname[links[-1].tb_frame.f_code.co_code[links[-1].tb_lasti]]
    return not (own_code.has_file(files[-1]) and instruction == "RAISE_VARARGS")


def trace(error: BaseException) -> str:
    """A traceback with each cause, in which a stretch of a library's frames is one line."""
    chain = [error]
    while (cause := _cause(chain[0])) and cause not in chain:
        chain.insert(0, cause)
    return "\nThat led to:\n".join("\n".join([*_frames(link), summary(link)]) for link in chain)


def _cause(error: BaseException) -> BaseException | None:
    grouped: tuple[BaseException, ...] = getattr(error, "exceptions", ())
    hidden = error.__suppress_context__
    return error.__cause__ or next(iter(grouped), None) or (None if hidden else error.__context__)


def _frames(error: BaseException) -> list[str]:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not own_code.is_ours(frame.filename)]
    frames = [frame for frame in frames if not frame.filename.startswith("<frozen")]
    lines = ["Traceback (most recent call last):"] if frames else []
    for is_own, stretch in groupby(frames, lambda frame: own_code.has_file(frame.filename)):
        if not is_own:
            last = list(stretch)[-1]
            lines.append(f"  ... {own_code.short_path(last.filename)}, in {last.name}")
            continue
        for frame in stretch:
            lines.append(f'  File "{own_code.short_path(frame.filename)}", line {frame.lineno}, in {frame.name}')
            lines.append(f"    {frame.line}")
    return lines
