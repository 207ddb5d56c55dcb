"""One writer for each corpus, under a lock that dies with its process."""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sqlalchemy import exc, text

from corpusmill.errors import LockedError, UnavailableError
from corpusmill.ledger.database import Ledger
from corpusmill.model import digest_of

# Long enough to outwait someone who only looks whether the lock is free.
_PATIENCE_SECONDS = 0.5


@contextmanager
def corpus_lock(ledger: Ledger, name: str, *, patience: float = _PATIENCE_SECONDS) -> Iterator[None]:
    with ExitStack() as stack:
        attempt = (_file_lock if ledger.engine.name == "sqlite" else _server_lock)(ledger, name, stack)
        deadline = time.monotonic() + patience
        while not attempt():
            if time.monotonic() >= deadline:
                raise LockedError(
                    f"Another run is writing to {name}. Wait for it, or stop it with "
                    f"`corpusmill cancel {name}`."
                )
            time.sleep(0.05)
        yield


def is_locked(ledger: Ledger, name: str) -> bool:
    try:
        with corpus_lock(ledger, name, patience=0):
            return False
    except LockedError:
        return True


def _file_lock(ledger: Ledger, name: str, stack: ExitStack) -> Callable[[], bool]:
    folder = Path(f"{ledger.engine.url.database}-locks")
    folder.mkdir(exist_ok=True)
    file = stack.enter_context((folder / f"{digest_of(name):016x}").open("w"))

    def attempt() -> bool:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    return attempt


def _server_lock(ledger: Ledger, name: str, stack: ExitStack) -> Callable[[], bool]:
    try:
        connection = ledger.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
    except exc.OperationalError as error:
        raise UnavailableError(f"The ledger failed: {error.orig}") from None
    # Dropping the connection is what frees the lock, so it must not return to the pool.
    stack.callback(connection.close)
    stack.callback(connection.invalidate)
    key = digest_of(ledger.engine.url.database, name)
    if ledger.engine.name == "postgresql":
        return lambda: bool(connection.scalar(text("SELECT pg_try_advisory_lock(:key)"), {"key": key}))
    return lambda: bool(connection.scalar(text("SELECT GET_LOCK(:key, 0)"), {"key": f"corpusmill{key}"}))
