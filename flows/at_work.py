"""Whether anything that `serve` started is still at work, even after `serve` itself has been killed."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from corpusmill.settings import private_folder

GRACE_SECONDS = 20
"""How long a run that is told to stop has for keeping what it has finished."""


def _lock() -> TextIO:
    return (private_folder() / "at-work").open("a")


@contextmanager
def at_work() -> Iterator[None]:
    with _lock() as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        yield


def is_anything_at_work() -> bool:
    with _lock() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
