"""Preloaded into a Dask worker, this makes its tasks sleep and report made-up results."""

import os
import random
import secrets
import time
from typing import Any

import msgspec
from synthetic import made_up_messages, made_up_record

from corpusmill.work import Order, PackFacts, Summary

FIRST = "first"
MESSAGES_EACH = 10


def _sleep(_: object, encoded: bytes, prerequisites: list[bytes]) -> bytes:
    order = msgspec.msgpack.decode(encoded, type=Order)
    service, started = order.assignment.service, time.time()
    seconds = service.options["seconds"] * len(order.jobs)
    generator = random.Random(order.jobs[0].document)
    kinds = [made_up_messages(generator, MESSAGES_EACH * (service.name == FIRST)) for _ in range(16)]
    fresh = [(job.document, 0, made_up_record(n, kinds[n % 16])) for n, job in enumerate(order.jobs)]
    time.sleep(max(0.0, started + seconds - time.time()))
    pack = PackFacts(id=secrets.randbits(63), documents=len(fresh), size=0, worker="asleep", started=started)
    return msgspec.msgpack.encode(Summary(service.name, pack, fresh, seconds=seconds))


def _run_bare(task: Any, parameters: dict[str, Any], **_: object) -> Any:
    from prefect.states import Completed

    return Completed(data=task.fn(**parameters))


def dask_setup(_: object) -> None:
    from prefect import task_engine

    from corpusmill.tasks import runner

    vars(runner)["process"] = _sleep
    if os.environ.get("WITHOUT_TASK_ENGINE"):
        # On a cluster each core runs Prefect's task engine for itself. Here one would run it for all.
        vars(task_engine)["run_task_sync"] = _run_bare
