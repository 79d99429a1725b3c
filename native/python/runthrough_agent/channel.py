"""JSON lines to and from Runthrough."""

import json
import os
import sys
from typing import IO, Any

Message = dict[str, Any]
_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False)


class Channel:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self.incoming = incoming
        self.outgoing = outgoing

    @classmethod
    def take_standard_streams(cls) -> "Channel":
        """Leaves the agent an empty input, and sends what it prints to standard error."""
        channel = cls(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        return channel

    def receive(self) -> Message | None:
        line = self.incoming.readline()
        message: Message | None = json.loads(line) if line else None
        return message

    def send(self, message: Message) -> None:
        self.outgoing.write(_ENCODER.encode(message).encode() + b"\n")
        self.outgoing.flush()

    def close(self) -> None:
        self.incoming.close()
        self.outgoing.close()
