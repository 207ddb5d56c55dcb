"""The Prefect tasks of a run. Orders and summaries travel as bytes, which Prefect does not walk."""

import msgspec
from prefect import task
from prefect.cache_policies import NO_CACHE

from corpusmill.tasks import importing, runner
from corpusmill.tasks.crews import crew_for
from corpusmill.work import ImportOrder


def _import_partition(order: bytes) -> bytes:
    decoded = msgspec.msgpack.decode(order, type=ImportOrder)
    return msgspec.msgpack.encode(importing.import_units(crew_for(decoded.token), decoded))


def _run_service(token: str, order: bytes, prerequisites: list[bytes]) -> bytes:
    return runner.process(crew_for(token), order, prerequisites)


# The functions keep their own names, so that they are pickled by reference and not with their globals.
import_partition = task(name="import", cache_policy=NO_CACHE, persist_result=False)(_import_partition)
run_service = task(name="service", cache_policy=NO_CACHE, persist_result=False)(_run_service)
