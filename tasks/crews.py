"""The crews of the runs that this worker takes part in. The flow reaches them through `Client.run`."""

import secrets
import threading
import time

from corpusmill import __version__
from corpusmill.errors import UnavailableError
from corpusmill.supervision.crew import Crew

LEASE_SECONDS = 30.0
"""On an outside cluster, a crew whose flow has not been heard from for this long stops."""

_crews: dict[str, Crew] = {}
_renewed: dict[str, float] = {}
_lock = threading.Lock()


def new_token() -> str:
    """Names a run, and says which version of corpusmill planned it."""
    return f"{__version__} {secrets.token_hex(8)}"


def crew_for(token: str) -> Crew:
    if (version := token.split()[0]) != __version__:
        raise UnavailableError(f"A worker has corpusmill {__version__}, and the run has {version}.")
    with _lock:
        return _crews.setdefault(token, Crew())


def renew(token: str) -> None:
    """Start or extend the run's lease, so that a flow that is killed leaves no process on this worker."""
    with _lock:
        watched = token in _renewed
        _renewed[token] = time.monotonic()
    if not watched:
        threading.Thread(target=_watch_lease, args=(token,), daemon=True).start()


def _watch_lease(token: str) -> None:
    crew = crew_for(token)
    while not crew.cancelled.wait(1):
        if time.monotonic() - _renewed[token] > LEASE_SECONDS:
            # Not `dismiss`: a flow that was only cut off for a while gets a new crew.
            with _lock:
                del _crews[token], _renewed[token]
            crew.close()


def release_idle(token: str) -> None:
    crew_for(token).release_idle()


def dismiss(token: str) -> None:
    """Stop the run's work here. The closed crew stays, so that a task that starts late stops at once."""
    crew_for(token).close()
