"""The crews of the runs that this worker takes part in. The flow reaches them through `Client.run`."""

import secrets
import threading
import time

from corpusmill import __version__
from corpusmill.errors import UnavailableError
from corpusmill.supervision.crew import Crew

LEASE_SECONDS = 60.0
_LOOK_SECONDS = 0.5

_PROCESS = secrets.token_hex(8)
_crews: dict[str, Crew] = {}
_expiries: dict[str, float] = {}
_lock = threading.Lock()


def new_token() -> str:
    """Names a run, and says which version of corpusmill planned it, in which process."""
    return f"{__version__} {secrets.token_hex(8)} {_PROCESS}"


def crew_for(token: str) -> Crew:
    """In any process but the flow's, a crew has a lease, so that a killed flow leaves no process there."""
    if (version := token.split()[0]) != __version__:
        raise UnavailableError(f"A worker has corpusmill {__version__}, and the run has {version}.")
    with _lock:
        if token not in _crews:
            _crews[token] = Crew()
            if not token.endswith(_PROCESS):
                _expiries[token] = time.monotonic() + LEASE_SECONDS
                threading.Thread(target=_watch_lease, args=(token,), daemon=True).start()
        return _crews[token]


def renew(token: str, seconds: float) -> bool:
    """Extend the lease. Returns whether the crew is still at work."""
    crew = crew_for(token)
    _expiries[token] = time.monotonic() + seconds
    return not crew.cancelled.is_set()


def _watch_lease(token: str) -> None:
    crew = _crews[token]
    while not crew.cancelled.wait(_LOOK_SECONDS):
        if time.monotonic() > _expiries[token]:
            crew.close()


def release_idle(token: str) -> None:
    crew_for(token).release_idle()


def dismiss(token: str) -> None:
    """Stop the run's work here. The closed crew stays, so that a task that starts late stops at once."""
    crew_for(token).close()
