"""The Prefect task that does one step of merging a resource. Steps travel as bytes, like orders."""

import pickle

from prefect import task
from prefect.cache_policies import NO_CACHE

from corpusmill.errors import CancelledError
from corpusmill.tasks.crews import crew_for


def _merge_step(token: str, step: bytes) -> bytes:
    if crew_for(token).cancelled.is_set():
        raise CancelledError("The run was cancelled.")
    return pickle.dumps(pickle.loads(step)())


merge_step = task(name="merge", cache_policy=NO_CACHE, persist_result=False)(_merge_step)
