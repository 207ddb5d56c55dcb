"""The Prefect task that works through a batch of a stream."""

import msgspec
from prefect import task
from prefect.cache_policies import NO_CACHE

from corpusmill.streams.work import Consignment
from corpusmill.tasks import consuming
from corpusmill.tasks.crews import crew_for


def _consume(order: bytes) -> bytes:
    decoded = msgspec.msgpack.decode(order, type=Consignment)
    return msgspec.msgpack.encode(consuming.consume(crew_for(decoded.token), decoded))


consume = task(name="processor", cache_policy=NO_CACHE, persist_result=False)(_consume)
