"""The process's start. It loads the agent, and then either plays one run or answers requests about it."""

import faulthandler
import gc
import os
import sys
import traceback
from pathlib import Path

from . import conversation, forking, own_code, rules, stand_ins
from .channel import Channel, Message
from .clock import seconds
from .data.found import Found
from .loaded import Loaded
from .problems import Problem, summary, trace
from .search import confines


def main() -> None:
    confines.close()
    channel = Channel.take_standard_streams()
    faulthandler.enable()
    setup = channel.receive()
    if setup is None:
        return
    # A run's first line has its clock, which the agent's modules may read as they load.
    first = channel.receive() if "play" in setup else None
    links = forking.open_links()
    try:
        loaded = _load(setup, seconds(first["now"]) if first else None)
    except Problem as problem:
        channel.send({"problem": problem.to_json() | {"files": _files(setup, problem)}})
    else:
        if "play" in setup:
            _leave_out(loaded, setup["play"]["rules"])
            conversation.play(loaded, channel, setup["play"], first)
        else:
            _serve(loaded, channel, links)
    sys.stderr.flush()
    # Threads that the agent left would keep the process alive, and a fork must not run the exit handlers of all.
    os._exit(0)


def _load(setup: Message, now: float | None) -> Loaded:
    # Importing a framework makes many objects and little garbage.
    gc.disable()
    try:
        loaded = Loaded(setup, now)
    except Problem:
        raise
    except Exception as error:
        raise Problem(f"the agent cannot be read: {summary(error)}", detail=trace(error)) from error
    gc.freeze()
    gc.enable()
    return loaded


def _files(setup: Message, problem: Problem | None = None) -> list[str]:
    """The user's modules, from the pack's folder. One that failed to load is known only by the traceback."""
    files = {module.__file__ for module in own_code.modules() if module.__file__}
    if cause := problem and problem.__context__:
        files |= {frame.filename for frame in traceback.extract_tb(cause.__traceback__)}
        files |= {cause.filename} if isinstance(cause, SyntaxError) and cause.filename else set()
    own = [file for file in files if file.endswith(".py") and own_code.has_file(file)]
    return sorted(Path(os.path.relpath(file, setup["path"][0])).as_posix() for file in own)


def _leave_out(loaded: Loaded, references: list[str]) -> None:
    """A module that only rules brought in holds none of the agent's data."""
    if isinstance(loaded.source, Found):
        loaded.source.left_out |= {reference.partition(":")[0] for reference in references} - sys.modules.keys()


def _serve(loaded: Loaded, channel: Channel, links: set[int]) -> None:
    facts = {"obstacle": forking.obstacle(loaded, links), "reads_clock": loaded.clock.was_read_by_own_code}
    channel.send({"outline": loaded.describe(), **facts})
    forks = None
    while (request := channel.receive()) is not None:
        if "check" in request:
            channel.send({"problems": _check(loaded, request["check"]), "files": _files(loaded.setup)})
        elif "warm_up" in request:
            forks = forking.Forks(loaded, request["warm_up"])
            channel.send({})
        elif "reap" in request:
            channel.send({"status": os.waitpid(request["reap"], 0)[1]})
        elif forks and isinstance(fork := forks.fork(request["fork"]), Channel):
            channel.close()
            conversation.play(loaded, fork, request["fork"], fork.receive())
            return
        else:
            channel.send({"fork": fork})


def _check(loaded: Loaded, names: Message) -> Message:
    """What is wrong with each rule and exception that the pack names."""
    _leave_out(loaded, names["rules"])
    problems = {}
    for load, references in ((rules.load, names["rules"]), (stand_ins.exception, names["exceptions"])):
        for reference in references:
            try:
                load(reference)
            except Problem as problem:
                problems[reference] = problem.to_json()
    return problems
