"""One writer for each corpus, under a lock that dies with its process."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, exc, text

from corpusmill.errors import LockedError
from corpusmill.ledger.database import Ledger
from corpusmill.model import digest_of

# Long enough to outwait someone who only looks whether the lock is free.
_PATIENCE_SECONDS = 0.5


class _FileLock:
    def __init__(self, ledger: Ledger, name: str) -> None:
        folder = Path(f"{ledger.engine.url.database}-locks")
        folder.mkdir(exist_ok=True)
        self._file = (folder / f"{digest_of(name):016x}").open("w")

    def hold(self) -> bool:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def close(self) -> None:
        self._file.close()


class _ServerLock:
    """Belongs to a connection. If the server restarts, `hold` takes it again unless another was quicker."""

    def __init__(self, ledger: Ledger, name: str) -> None:
        self._ledger, self._key = ledger, digest_of(ledger.engine.url.database, name)
        self._holder: Connection | None = None

    def hold(self) -> bool:
        if self._holder:
            try:
                self._holder.execute(text("SELECT 1"))
            except exc.DBAPIError:
                self.close()
            else:
                return True
        self._holder = self._ledger.connect().execution_options(isolation_level="AUTOCOMMIT")
        if self._ledger.engine.name == "postgresql":
            held = self._holder.scalar(text("SELECT pg_try_advisory_lock(:key)"), {"key": self._key})
        else:
            held = self._holder.scalar(text("SELECT GET_LOCK(:key, 0)"), {"key": f"corpusmill{self._key}"})
        if not held:
            self.close()
        return bool(held)

    def close(self) -> None:
        if self._holder:
            # Dropping the connection is what frees the lock, so it must not return to the pool.
            self._holder.invalidate()
            self._holder.close()
            self._holder = None


Lock = _FileLock | _ServerLock


@contextmanager
def corpus_lock(ledger: Ledger, name: str, *, patience: float = _PATIENCE_SECONDS) -> Iterator[Lock]:
    """A long holder asks the lock's `hold` now and then whether it still has it."""
    lock = _FileLock(ledger, name) if ledger.engine.name == "sqlite" else _ServerLock(ledger, name)
    with closing(lock):
        deadline = time.monotonic() + patience
        while not lock.hold():
            if time.monotonic() >= deadline:
                raise LockedError(
                    f"Another run is writing to {name}. Wait for it, or stop it with "
                    f"`corpusmill cancel {name}`."
                )
            time.sleep(0.05)
        yield lock


def is_locked(ledger: Ledger, name: str) -> bool:
    try:
        with corpus_lock(ledger, name, patience=0):
            return False
    except LockedError:
        return True
