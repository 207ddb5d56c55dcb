"""One writer for each corpus, under a lock that dies with its process."""

import fcntl
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, exc, text

from corpusmill.errors import LockedError, UnavailableError
from corpusmill.ledger.database import Ledger
from corpusmill.model import digest_of

# Long enough to outwait someone who only looks whether the lock is free.
_PATIENCE_SECONDS = 0.5
_POSTGRES = (
    # The server then frees the lock within two minutes of the holder's machine losing power.
    "SELECT pg_try_advisory_lock(:key), set_config('tcp_keepalives_idle', '30', false),"
    " set_config('tcp_keepalives_interval', '10', false)",
    "SELECT pg_advisory_unlock(:key)",
)
_MYSQL = ("SELECT GET_LOCK(CONCAT('corpusmill', :key), 0)", "SELECT RELEASE_LOCK(CONCAT('corpusmill', :key))")


class Lock(ABC):
    def hold(self, patience: float = 0.0) -> bool:
        """Take it, or make sure that it is still held."""
        deadline = time.monotonic() + patience
        while not self._take():
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.05)
        return True

    @abstractmethod
    def _take(self) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...


class _FileLock(Lock):
    def __init__(self, ledger: Ledger, name: str) -> None:
        path = Path(f"{ledger.engine.url.database}-locks") / f"{digest_of(name):016x}"
        try:
            path.parent.mkdir(exist_ok=True)
            self._file = path.open("w")
        except OSError as error:
            raise UnavailableError(f"{path} cannot be used: {error.strerror}.") from None

    def _take(self) -> bool:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def close(self) -> None:
        self._file.close()


class _ServerLock(Lock):
    """Belongs to a connection. If the server restarts, `hold` takes it again unless another was quicker."""

    def __init__(self, ledger: Ledger, name: str) -> None:
        self._ledger, self._key = ledger, {"key": digest_of(ledger.engine.url.database, name)}
        self._lock, self._unlock = map(text, _POSTGRES if ledger.engine.name == "postgresql" else _MYSQL)
        self._holder: Connection | None = None

    def _take(self) -> bool:
        if self._holder:
            with suppress(exc.DBAPIError):
                return bool(self._holder.scalar(text("SELECT 1")))
            self._drop()
        with self._ledger.reaching(), ExitStack() as unless_held:
            connection = unless_held.enter_context(self._ledger.connect())
            if connection.execution_options(isolation_level="AUTOCOMMIT").scalar(self._lock, self._key):
                self._holder = connection
                unless_held.pop_all()
        return self._holder is not None

    def close(self) -> None:
        if self._holder:
            # The server would notice the closed connection only a moment later.
            with suppress(exc.SQLAlchemyError):
                self._holder.execute(self._unlock, self._key)
            self._drop()

    def _drop(self) -> None:
        """A connection that may hold the lock must not return to the pool."""
        assert self._holder is not None
        self._holder.invalidate()
        self._holder.close()
        self._holder = None


@contextmanager
def corpus_lock(ledger: Ledger, name: str, *, patience: float = _PATIENCE_SECONDS) -> Iterator[Lock]:
    """A long holder asks the lock's `hold` now and then whether it still has it."""
    lock = _FileLock(ledger, name) if ledger.engine.name == "sqlite" else _ServerLock(ledger, name)
    with closing(lock):
        if not lock.hold(patience):
            raise LockedError(
                f"Another run is writing to {name}. Wait for it, or stop it with `corpusmill cancel {name}`."
            )
        yield lock


def is_locked(ledger: Ledger, name: str) -> bool:
    try:
        with corpus_lock(ledger, name, patience=0):
            return False
    except LockedError:
        return True
