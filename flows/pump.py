"""Keep a window of partitions in flight, and commit each task's result as it comes."""

import queue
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
        self._last: dict[str, deque[PrefectFuture[Any]]] = defaultdict(lambda: deque(maxlen=2 * self.slots))

    @property
    def slots(self) -> int:
        return self._cluster.slots

    def run(self, partitions: Iterable[Sequence[Step]], window: int | None = None) -> None:
        """Taking a partition from the iterable is what submits it. Its steps are committed in order.

        Raises `CancelledError` once what was finished at a cancel is committed.
        """
        waiting = iter(partitions)
        flying: list[deque[Step]] = []
        finished: queue.SimpleQueue[object] = queue.SimpleQueue()
        give_up = None
        while give_up is None or time.monotonic() < give_up:
            if give_up is None and self._is_cancelled():
                self.dismiss()
                give_up = time.monotonic() + _CANCEL_SECONDS
            while give_up is None and len(flying) < (window or 2 * self.slots):
                if (steps := next(waiting, None)) is None:
                    break
                flying.append(deque(steps))
                for step in steps:
                    _dask_future(step).add_done_callback(finished.put)
            if not flying:
                break
            with suppress(queue.Empty):
                finished.get(timeout=_LOOK_SECONDS)
            for remaining in flying:
                while remaining and _dask_future(remaining[0]).done():
                    self._commit(remaining)
            flying = [remaining for remaining in flying if remaining]
        self._session.stop_if_cancelled()

    def _is_cancelled(self) -> bool:
        if time.monotonic() - self._checked_in > _CHECK_IN_SECONDS:
            self._session.check_in()
            self._cluster.check_in()
            self._checked_in = time.monotonic()
        return self._session.cancelled.is_set()

    def _commit(self, remaining: deque[Step]) -> None:
        step = remaining.popleft()
        try:
            result = step.future.result()
        except Exception as error:
            # A later step may have read this one's output, so it cannot be committed without it.
            remaining.clear()
            self._session.fail(step.name, f"A task failed. {type(error).__name__}: {error}")
        else:
            step.commit(result)
            self._last[step.name].append(step.future)

    def last_futures(self, name: str) -> list[PrefectFuture[Any]]:
        """The step's last few finished tasks, for what follows them to show as linked in Prefect."""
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
