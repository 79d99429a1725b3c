"""A fork of the loaded agent for each run. It must start just as a new process would."""

import gc
import os
import random
import socket
import ssl
import stat
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .channel import Channel, Message
from .hooks import wrap
from .loaded import Loaded


def open_links() -> set[int]:
    """The descriptors of sockets and pipes, and of files that are being read."""
    if sys.platform != "linux":
        return set()
    import fcntl

    links = set()
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        try:
            mode, flags = os.fstat(descriptor).st_mode, fcntl.fcntl(descriptor, fcntl.F_GETFL)
        except OSError:  # That of the listing itself.
            continue
        if stat.S_ISSOCK(mode) or stat.S_ISFIFO(mode) or (stat.S_ISREG(mode) and flags & os.O_ACCMODE == os.O_RDONLY):
            links.add(descriptor)
    return links


def obstacle(loaded: Loaded, links_before: set[int]) -> str | None:
    """What the import left that forks would lose or share."""
    if sys.platform != "linux":
        return "this is not Linux"
    if threading.active_count() > 1:
        return "importing it starts a thread"
    if open_links() - links_before:
        return "importing it leaves a socket, a pipe or a file open"
    if not loaded.databases.can_reopen():
        return "importing it leaves a SQLite transaction or temporary table open"
    return None


@contextmanager
def _spare_tls_contexts() -> Iterator[None]:
    """Loading certificates takes longer than a turn. So each context that is made here is made again for the forks."""
    spares: list[tuple[object, ssl.SSLContext]] = []
    is_stocking = True

    @wrap(ssl, "create_default_context")
    def create(original: Callable[..., ssl.SSLContext], *args: Any, **options: Any) -> ssl.SSLContext:
        if is_stocking:
            spares.append(((args, options), original(*args, **options)))
        else:
            for index, (asked, _) in enumerate(spares):
                if asked == (args, options):
                    return spares.pop(index)[1]
        return original(*args, **options)

    yield
    is_stocking = False


def _connect(address: str | list[Any]) -> socket.socket:
    """The sandbox allows no Unix socket, so there it is a host and a port."""
    if isinstance(address, str):
        link = socket.socket(socket.AF_UNIX)
        link.connect(address)
    else:
        link = socket.socket()
        link.connect(tuple(address))
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    link.settimeout(None)
    return link


class Forks:
    def __init__(self, loaded: Loaded, endpoint: str) -> None:
        self.loaded = loaded
        self.random_state = random.getstate()
        if loaded.router:
            loaded.router.endpoint = endpoint
            with _spare_tls_contexts():
                loaded.driver.warm_up()
            loaded.router.endpoint = None
        loaded.seen.take()
        loaded.databases.close_for_forks()
        # The collector would otherwise touch every object, and so copy every page into each fork.
        gc.freeze()

    def fork(self, place: Message) -> int | Channel:
        """Returns the fork's id, and in the fork its channel. Runthrough listens at `place["socket"]`."""
        with _connect(place["socket"]) as lines, _connect(place["socket"]) as log:
            if fork := os.fork():
                os.setpgid(fork, fork)
                return fork
            os.setpgid(0, 0)
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
            random.setstate(self.random_state)
            self.loaded.databases.reopen_in(Path(place["scratch"]))
            return Channel(os.fdopen(os.dup(lines.fileno()), "rb"), os.fdopen(os.dup(lines.fileno()), "wb"))
