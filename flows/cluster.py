"""The Dask cluster of a flow: one inside this process, a running one, or one that it starts."""

import logging
import pkgutil
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, ClassVar

import dask.config
import dask.system
import distributed
from prefect.context import FlowRunContext, SettingsContext, get_settings_context
from prefect_dask.task_runners import DaskTaskRunner

from corpusmill.errors import UnavailableError, UsageError
from corpusmill.flows.prefect_server import LOOPBACK
from corpusmill.flows.session import Session
from corpusmill.settings import RunSettings, Section
from corpusmill.store.filesystems import open_place, reaching
from corpusmill.tasks import crews, preflight

_LOCAL_CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.scheduler.work-stealing": False,
}
_CONNECT_SECONDS = 15


class ClusterSettings(Section, frozen=True):
    section: ClassVar[str] = "cluster"
    scheduler: str = ""
    kind: str = ""
    """A cluster class, such as `dask_jobqueue.SLURMCluster`, which is called with `options`."""
    options: dict[str, Any] = {}  # noqa: RUF012 - msgspec copies it
    minimum_workers: int = 1
    maximum_workers: int = 0
    """With it, the cluster scales between the two as the work demands."""
    tls_ca_file: str = ""
    tls_cert: str = ""
    tls_key: str = ""
    patience: float = 600.0
    """Seconds to wait while there is no worker."""


class Cluster:
    def __init__(self, client: Any, settings: ClusterSettings, *, outside: bool) -> None:
        self.client, self._settings, self._outside = client, settings, outside
        self._staffed = time.monotonic()
        self._threads: list[int] = list(client.nthreads().values())

    @property
    def slots(self) -> int:
        """How many tasks it can run at once. An adaptive one grows only if it is given that many."""
        return max(1, sum(self._threads), self._settings.maximum_workers * max(self._threads, default=1))

    def check_in(self) -> None:
        """Learn of workers that have come or gone."""
        if not self._outside:
            return
        if self.client.status != "running":
            raise UnavailableError(
                "Dask's scheduler went away. Finished work is kept; the same command goes on."
            )
        with suppress(OSError):
            self._threads = list(self.client.nthreads().values())
        if self._threads:
            self._staffed = time.monotonic()
        elif time.monotonic() - self._staffed > self._settings.patience:
            raise UnavailableError(f"The Dask cluster has had no worker for {self._settings.patience:g} s.")

    def await_worker(self, session: Session) -> None:
        if not self._threads:
            session.notice("Waiting for the cluster's first worker.")
        while not self._threads:
            session.check_in()
            session.stop_if_cancelled()
            time.sleep(0.5)
            self.check_in()


class _ReadySettings(SettingsContext):
    """Sends Prefect's settings to a task as an object. Rebuilding them there would double its cost."""

    def serialize(self, include_secrets: bool = True) -> dict[str, Any]:
        return {"profile": self.profile, "settings": self.settings}


@contextmanager
def attached(session: Session) -> Iterator[Cluster]:
    """Give the running flow's `DaskTaskRunner` a cluster. A flow with nothing to do never calls this."""
    context = FlowRunContext.get()
    assert context is not None and isinstance(context.task_runner, DaskTaskRunner)
    runner, settings = context.task_runner, ClusterSettings.load()
    address = session.request.scheduler or settings.scheduler
    outside = bool(address or settings.kind)
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        security = _security(settings)
        if not address:
            own = stack.enter_context((_configured_cluster if outside else _local_cluster)(session, settings))
            address, security = own.scheduler_address, own.security
        runner.address = address
        runner.client_kwargs |= {"security": security, "timeout": _CONNECT_SECONDS}
        prefect = get_settings_context()
        stack.enter_context(_ReadySettings(profile=prefect.profile, settings=prefect.settings))
        try:
            client: Any = runner.client
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise UnavailableError(f"Dask's scheduler at {address} cannot be used: {error}") from None
        stack.callback(client.close)
        cluster = Cluster(client, settings, outside=outside)
        if outside:
            cluster.await_worker(session)
            _check_workers(session, client, str(prefect.settings.api.url))
            stack.enter_context(_leased(client, session.token))
        if not settings.maximum_workers:
            _check_needs(session, client)
        yield cluster


def _security(settings: ClusterSettings) -> Any:
    """Without these settings, Dask's own configuration applies."""
    if not settings.tls_ca_file:
        return None
    return distributed.Security(
        tls_ca_file=settings.tls_ca_file,
        tls_client_cert=settings.tls_cert,
        tls_client_key=settings.tls_key or None,
        require_encryption=True,
    )


@contextmanager
def _local_cluster(session: Session, _: ClusterSettings) -> Iterator[Any]:
    """Services run in child processes, so one worker with threads, inside this process, is enough.

    Its certificate is made for this run, so it takes no work from other users of the machine.
    """
    run = RunSettings.load()
    needs = [need for service in session.services.values() for need in service.needs.items()]
    with (
        dask.config.set(_LOCAL_CONFIG),
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=session.request.workers or run.workers or dask.system.CPU_COUNT,
            # Unless the settings say otherwise, this machine has enough for one such task at a time.
            resources=dict(sorted(needs)) | run.resources,
            processes=False,
            host=LOOPBACK,
            protocol="tls://",
            security=True,
            dashboard_address=f"{LOOPBACK}:0",
            worker_dashboard_address=f"{LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


@contextmanager
def _configured_cluster(session: Session, settings: ClusterSettings) -> Iterator[Any]:
    try:
        cluster = pkgutil.resolve_name(settings.kind)(**settings.options)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise UsageError(f"The cluster {settings.kind} in the settings cannot be made: {error}") from None
    with cluster:
        if settings.maximum_workers:
            cluster.adapt(minimum=max(1, settings.minimum_workers), maximum=settings.maximum_workers)
        else:
            cluster.scale(session.request.workers or max(settings.minimum_workers, len(cluster.plan)))
        yield cluster


def _check_workers(session: Session, client: Any, prefect_url: str) -> None:
    probe = f"{session.folder}/probe-{session.token.split()[1]}"
    sources = [found.source.url for found in session.surveys if found.unread]
    with reaching(probe):
        filesystem, path = open_place(probe)
        filesystem.makedirs(path.rpartition("/")[0], exist_ok=True)
        filesystem.pipe_file(path, b"probe")
    try:
        answers = client.run(
            preflight.find_obstacle, session.token, probe, sources, prefect_url, on_error="return"
        )
    finally:
        with reaching(probe):
            filesystem.rm_file(path)
    for worker, obstacle in answers.items():
        if obstacle:
            cause = obstacle if isinstance(obstacle, str) else f"It cannot load this corpusmill: {obstacle!r}"
            raise UnavailableError(f"The worker {worker} cannot take part. {cause}")


def _check_needs(session: Session, client: Any) -> None:
    """Dask would keep such a service's tasks waiting for ever."""
    for service in session.services.values():
        if service.needs:
            offers = [
                worker["resources"] for worker in client.scheduler_info(n_workers=-1)["workers"].values()
            ]
            if not any(
                all(offer.get(n, 0) >= amount for n, amount in service.needs.items()) for offer in offers
            ):
                raise UnavailableError(
                    f"{service.name} needs the Dask resources {service.needs}; no worker has them."
                )


@contextmanager
def _leased(client: Any, token: str) -> Iterator[None]:
    over = threading.Event()

    def keep_renewing() -> None:
        while not over.is_set():
            with suppress(Exception):  # The pump finds out for itself whether the cluster is there.
                client.run(crews.renew, token, on_error="ignore", callback_timeout=crews.LEASE_SECONDS)
            over.wait(crews.LEASE_SECONDS / 6)

    threading.Thread(target=keep_renewing, daemon=True).start()
    try:
        yield
    finally:
        over.set()
