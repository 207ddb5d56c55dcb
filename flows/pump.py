"""Keep a window of partitions in flight, and commit each task's result as it comes."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from prefect.futures import PrefectFuture

from corpusmill.flows import cluster
from corpusmill.flows.session import Session
from corpusmill.tasks import crews

_LOOK_SECONDS = 0.2
_CHECK_IN_SECONDS = 1.0
_CANCEL_SECONDS = 15.0
_FETCH_SECONDS = 15.0
_MOST_LINKS = 16


class Step(NamedTuple):
    name: str
    """What `Session.failures` calls it."""
    future: PrefectFuture[Any]
    commit: Callable[[Any], None]
    """Called in the flow's thread with the task's result."""


class Pump:
    def __init__(self, session: Session, attached: cluster.Cluster) -> None:
        self._session, self._cluster, self._client = session, attached, attached.client
        self._checked_in = 0.0
        self._finished = threading.Event()
        self._last: dict[str, deque[Any]] = defaultdict(lambda: deque(maxlen=_MOST_LINKS))

    @property
    def slots(self) -> int:
        return self._cluster.slots

    def run(self, partitions: Iterable[Sequence[Step]], window: int | None = None) -> None:
        """Taking a partition from the iterable is what submits it. Its steps are committed in order.

        Raises `CancelledError` once what was finished at a cancel is committed.
        """
        waiting = iter(partitions)
        flying: list[deque[Step]] = []
        give_up = None
        while give_up is None or time.monotonic() < give_up:
            if give_up is None and self._is_cancelled():
                self.dismiss()
                give_up = time.monotonic() + _CANCEL_SECONDS
            if give_up is None:
                self._fill(flying, waiting, window or 2 * self.slots)
            if not flying:
                break
            self._finished.wait(_LOOK_SECONDS)
            self._finished.clear()
            for remaining in flying:
                while remaining and _dask_future(remaining[0]).done() and self._commit(remaining):
                    pass
            flying = [remaining for remaining in flying if remaining]
        self._session.stop_if_cancelled()
        self._cluster.check_in(last=True)

    def _fill(self, flying: list[deque[Step]], waiting: Iterator[Sequence[Step]], window: int) -> None:
        """A large cluster's window is filled in turns, so that commits and a cancel need not wait."""
        until = time.monotonic() + _CHECK_IN_SECONDS
        while len(flying) < window and (steps := next(waiting, None)) is not None:
            flying.append(deque(steps))
            for step in steps:
                _dask_future(step).add_done_callback(lambda _: self._finished.set())
            if time.monotonic() > until:
                self._finished.set()
                return

    def _is_cancelled(self) -> bool:
        if time.monotonic() - self._checked_in > _CHECK_IN_SECONDS:
            self._session.check_in()
            self._cluster.check_in()
            self._checked_in = time.monotonic()
        return self._session.cancelled.is_set()

    def _commit(self, remaining: deque[Step]) -> bool:
        """Whether the first step could be committed."""
        step, state = remaining[0], None
        try:
            state = _dask_future(step).result(timeout=_FETCH_SECONDS)
            result = state.result(_sync=True)
        except Exception as error:
            if state is None and isinstance(error, TimeoutError):
                return False  # Its worker died before the result was fetched, and Dask makes it again.
            self._cluster.check_in()
            # A later step may have read this one's output, so it cannot be committed without it.
            remaining.clear()
            self._session.fail(step.name, f"A task failed. {type(error).__name__}: {error}")
            return False
        remaining.popleft().commit(result)
        # Not the future: if its worker died, Dask would run a task again that is long committed.
        self._last[step.name].append(state.model_copy(update={"data": b""}))
        return True

    def last_futures(self, name: str) -> list[Any]:
        """For `wait_for`: the step's last few tasks, for what follows them to show as linked in Prefect."""
        return list(self._last[name])

    def release_idle(self) -> None:
        """Free the memory of the child processes of a stage that is over."""
        self._on_workers(crews.release_idle)

    def dismiss(self) -> None:
        """Stop the run's tasks, and end its child processes."""
        self._on_workers(crews.dismiss)

    def _on_workers(self, function: Callable[[str], None]) -> None:
        # Workers that cannot be reached have lost their children already.
        if self._client.status == "running":
            with suppress(Exception):
                self._client.run(function, self._session.token, on_error="ignore", callback_timeout=10)


def _dask_future(step: Step) -> Any:
    return step.future.wrapped_future  # type: ignore[attr-defined]


@contextmanager
def pumping(session: Session) -> Iterator[Pump]:
    """A pump on the cluster that the session's request asks for."""
    with cluster.attached(session) as attached:
        pump = Pump(session, attached)
        try:
            yield pump
        finally:
            pump.dismiss()
