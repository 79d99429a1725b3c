"""The part of the sandbox that only the process can set, and telling which call the sandbox stopped.

The kernel does the stopping. The audit hook only notes what was asked for, as a tool may swallow the error.
"""

import asyncio
import ctypes
import errno
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from ..hooks import wrap

FILTER, FOLDER = "RUNTHROUGH_SANDBOX_FILTER", "RUNTHROUGH_SANDBOX"
PR_SET_SECCOMP, SECCOMP_MODE_FILTER, INSTRUCTION_BYTES = 22, 2, 8
NETWORK = {"socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "socket.bind"}
PROGRAMS = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn"}
FILES = {"os.remove", "os.rename", "os.mkdir", "os.rmdir", "os.truncate", "os.symlink", "os.link", "os.chmod"}
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def close() -> None:
    """Before the agent is imported. Runthrough could not forbid new programs before it had started this one."""
    if FILTER not in os.environ:
        return
    code = bytes.fromhex(os.environ.pop(FILTER))
    program = _Program(len(code) // INSTRUCTION_BYTES, code)
    arguments = [ctypes.c_ulong(SECCOMP_MODE_FILTER), ctypes.byref(program), ctypes.c_ulong(0), ctypes.c_ulong(0)]
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_SECCOMP, *arguments):
        sys.exit(f"the sandbox cannot be closed: {os.strerror(ctypes.get_errno())}")
    wrap(time, "sleep")(lambda original, seconds: original(0 if Waits.are_skipped else seconds))


class Waits:
    """A tool that sleeps or goes to a thread would only slow the search."""

    are_skipped = False

    @classmethod
    def skip(cls) -> None:
        cls.are_skipped = True

        @wrap(asyncio, "sleep")
        async def sleep(original: Callable[..., Any], seconds: float, result: object = None) -> object:
            return await original(0, result)

        @wrap(asyncio, "to_thread")
        async def to_thread(original: object, function: Callable[..., Any], /, *args: Any, **options: Any) -> object:
            # With no loop to be seen, as in a thread, so that the function may run one of its own.
            loop = asyncio.get_running_loop()
            asyncio._set_running_loop(None)
            try:
                return function(*args, **options)
            finally:
                asyncio._set_running_loop(loop)


class Reaches:
    def __init__(self) -> None:
        #: What the latest call reached for, outside the sandbox.
        self.outside: str | None = None
        self.folder = os.environ.get(FOLDER)
        if self.folder:
            sys.addaudithook(self._hear)

    def _hear(self, event: str, details: tuple[Any, ...]) -> None:
        if event in NETWORK:
            self.outside = "the network"
        elif event in PROGRAMS:
            self.outside = "a program"
        elif (event in FILES or (event == "open" and details[2] & WRITING)) and not isinstance(details[0], int):
            path = os.path.realpath(os.fsdecode(details[0]))
            is_made = event == "os.mkdir" and os.path.isdir(path)
            if not path.startswith((f"{self.folder}/", os.devnull)) and "__pycache__" not in path and not is_made:
                self.outside = "a file"

    def note(self, error: BaseException | None) -> None:
        """A library in C passes the hook by, and shows only by its error."""
        while self.folder and error:
            refusals = (os.strerror(errno.EACCES), os.strerror(errno.EPERM))
            if any(refusal in str(error) for refusal in refusals):
                self.outside = self.outside or "something outside"
            error = error.__context__
