"""The crews of the runs that this worker takes part in. The flow reaches them through `Client.run`."""

import threading

from corpusmill.supervision.crew import Crew

_crews: dict[str, Crew] = {}
_lock = threading.Lock()


def crew_for(token: str) -> Crew:
    with _lock:
        return _crews.setdefault(token, Crew())


def release_idle(token: str) -> None:
    crew_for(token).release_idle()


def dismiss(token: str) -> None:
    """Stop the run's work here. The closed crew stays, so that a task that starts late stops at once."""
    crew_for(token).close()
