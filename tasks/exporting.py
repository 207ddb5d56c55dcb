"""The Prefect task of an export. Its work travels as bytes, which Prefect does not walk."""

import pickle

from prefect import task
from prefect.cache_policies import NO_CACHE


def _export_partition(work: bytes) -> bytes:
    return pickle.dumps(pickle.loads(work)())


export_partition = task(name="export", cache_policy=NO_CACHE, persist_result=False)(_export_partition)
