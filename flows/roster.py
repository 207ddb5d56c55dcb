"""The workers of an outside cluster: who is there, who may take part, and the run's lease on them."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from corpusmill.errors import UnavailableError
from corpusmill.flows import scheduler
from corpusmill.flows.cluster_settings import ClusterSettings
from corpusmill.flows.prefect_server import NO_TELEMETRY
from corpusmill.flows.session import Session
from corpusmill.store.filesystems import open_place, reaching
from corpusmill.tasks import crews, preflight

_LOOK_SECONDS = 3.0
_RENEWALS_PER_LEASE = 6
_PREFLIGHT_SECONDS = 300


class Roster:
    """Threads of its own keep it up to date, so that a worker that hangs cannot hold up the flow."""

    def __init__(self, session: Session, client: Any, settings: ClusterSettings, prefect_url: str) -> None:
        self._session, self._client, self._settings = session, client, settings
        self.workers: dict[str, dict[str, Any]] = {}
        """Those that have passed the preflight, by address."""
        self._staffed = time.monotonic()
        self._trouble = ""
        sources = [found.source.url for found in session.surveys if found.unread]
        self._demands = preflight.Demands(
            preflight.versions(), NO_TELEMETRY, _write_probe(session.folder), sources, prefect_url
        )

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Waits for the first worker."""
        over = threading.Event()

        def repeat(action: Any, seconds: float) -> None:
            while not over.wait(seconds):
                with suppress(OSError, RuntimeError):  # `check` says so if the scheduler is gone.
                    action()

        self._await_worker()
        self.renew()
        for chore in ((self._look, _LOOK_SECONDS), (self.renew, self._settings.lease / _RENEWALS_PER_LEASE)):
            threading.Thread(target=repeat, args=chore, daemon=True).start()
        try:
            yield
        finally:
            over.set()

    def check(self) -> None:
        if self._client.status != "running":
            raise UnavailableError(scheduler.GONE)
        if self._trouble:
            raise UnavailableError(self._trouble)
        if not self.workers and time.monotonic() - self._staffed > self._settings.patience:
            raise UnavailableError(f"The Dask cluster has had no worker for {self._settings.patience:g} s.")

    def renew(self) -> None:
        lease = self._settings.lease
        with suppress(OSError):  # All but the worker that did not answer have been told.
            answers = self._client.run(
                crews.renew,
                self._session.token,
                lease,
                on_error="ignore",
                callback_timeout=lease / _RENEWALS_PER_LEASE,
            )
            if not all(answers.values()) and not self._session.cancelled.is_set():
                self._trouble = (
                    f"A worker heard nothing from this run for {lease:g} s (cluster.lease), and stopped. "
                    "Finished work is kept; the same command goes on."
                )

    def _await_worker(self) -> None:
        self._look()
        self.check()
        if not self.workers:
            self._session.notice("Waiting for the cluster's first worker.")
        while not self.workers:
            self._session.check_in()
            self._session.stop_if_cancelled()
            time.sleep(0.5)
            self._look()
            self.check()

    def _look(self) -> None:
        present = scheduler.workers_of(self._client)
        if newcomers := [address for address in present if address not in self.workers]:
            try:
                answers = self._client.run(
                    preflight.find_obstacle,
                    self._demands,
                    workers=newcomers,
                    on_error="return",
                    callback_timeout=_PREFLIGHT_SECONDS,
                )
            except TimeoutError:
                self._trouble = f"A new worker did not answer within {_PREFLIGHT_SECONDS} s."
                return
            for worker, obstacle in answers.items():
                if isinstance(obstacle, OSError):  # It has left again.
                    del present[worker]
                elif obstacle:
                    cause = (
                        obstacle if isinstance(obstacle, str) else f"It cannot load corpusmill: {obstacle!r}"
                    )
                    self._trouble = f"The worker {worker} cannot take part. {cause}"
        if present or self.workers:
            self._staffed = time.monotonic()
        self.workers = present


def _write_probe(folder: str) -> str:
    """The folder's name is random, so a worker that finds this file has the same store."""
    url = f"{folder}/probe"
    filesystem, path = open_place(url)
    with reaching(url):
        filesystem.makedirs(path.rpartition("/")[0], exist_ok=True)
        filesystem.pipe_file(path, b"probe")
    return url
