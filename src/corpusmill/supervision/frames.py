"""What a worker and its child process say to each other."""

import mmap
import struct

import msgspec

from corpusmill.model import Content, Outcome, Properties, Reference
from corpusmill.work import Assignment


class Input(msgspec.Struct, array_like=True, gc=False):
    entry: str
    content: Content
    properties: Properties | None = None
    prerequisites: dict[str, Content] | None = None


class _Frame(msgspec.Struct, array_like=True, tag=True):
    pass


class Start(_Frame):
    assignment: Assignment


class Batch(_Frame):
    inputs: list[Input]


class Call(_Frame):
    """Call a function, named `module:function`, with pickled arguments."""

    target: str
    arguments: bytes


class Ask(_Frame):
    """Only the worker has the source's credentials, so it reads referenced files for its child."""

    reference: Reference


class Ready(_Frame):
    width: int
    """How many documents the provider works on at once."""


class Outcomes(_Frame):
    outcomes: list[tuple[int, Outcome]]
    last: bool = False


class Returned(_Frame):
    """A pickled result or error: the end of a call, the answer to `Ask`, or why a batch stopped."""

    value: bytes
    counts: dict[str, float] | None = None


encode = msgspec.msgpack.encode
decode_request = msgspec.msgpack.Decoder(Start | Batch | Call | Returned).decode
decode_reply = msgspec.msgpack.Decoder(Ready | Outcomes | Ask | Returned).decode


class Pulse:
    """Shared memory in which the child shows progress, at no cost and even if it is about to crash."""

    SIZE = struct.calcsize("qqq")

    def __init__(self, fd: int) -> None:
        self._numbers = memoryview(mmap.mmap(fd, self.SIZE)).cast("q")

    def beat(self, position: int | None = None) -> None:
        self._numbers[0] += 1
        if position is not None:
            self._numbers[1] = position

    def ask_to_stop(self) -> None:
        self._numbers[2] = 1

    @property
    def asked_to_stop(self) -> bool:
        return bool(self._numbers[2])

    @property
    def beats(self) -> int:
        return self._numbers[0]

    @property
    def position(self) -> int:
        """How many items of the current batch or call are behind it."""
        return self._numbers[1]
