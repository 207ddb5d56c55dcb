"""The Dask cluster that a flow's tasks run on."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import dask
import dask.system
import distributed
from prefect.context import FlowRunContext, SettingsContext, get_settings_context
from prefect_dask.task_runners import DaskTaskRunner

from corpusmill.flows.prefect_server import LOOPBACK
from corpusmill.settings import RunSettings

_LOCAL_CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.scheduler.work-stealing": False,
}


@dataclass(frozen=True)
class Cluster:
    client: Any
    slots: int
    """How many tasks it runs at once."""


class _ReadySettings(SettingsContext):
    """Sends Prefect's settings to a task as an object. Rebuilding them there would double its cost."""

    def serialize(self, include_secrets: bool = True) -> dict[str, Any]:
        return {"profile": self.profile, "settings": self.settings}


@contextmanager
def attached(workers: int | None, scheduler: str | None) -> Iterator[Cluster]:
    """Give the running flow's `DaskTaskRunner` a cluster. A flow with nothing to do never calls this."""
    context = FlowRunContext.get()
    assert context is not None and isinstance(context.task_runner, DaskTaskRunner)
    runner = context.task_runner
    with ExitStack() as stack:
        if scheduler:
            runner.address = scheduler
        else:
            local = stack.enter_context(_local_cluster(workers or RunSettings.load().workers))
            runner.address = local.scheduler_address
            runner.client_kwargs["security"] = local.security
        settings = get_settings_context()
        stack.enter_context(_ReadySettings(profile=settings.profile, settings=settings.settings))
        client: Any = runner.client
        stack.callback(client.close)
        yield Cluster(client, max(1, sum(client.nthreads().values())))


@contextmanager
def _local_cluster(slots: int) -> Iterator[Any]:
    """Services run in child processes, so one worker with threads, inside this process, is enough.

    Its certificate is made for this run, so it takes no work from other users of the machine.
    """
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with (
        dask.config.set(_LOCAL_CONFIG),
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=slots or dask.system.CPU_COUNT,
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
