"""Merge an aggregator's parts into its resource, as tasks of the flow that is running."""

import pickle
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from prefect.futures import PrefectFuture

from corpusmill.ledger.database import Ledger
from corpusmill.ledger.resources import Published
from corpusmill.resources import updating
from corpusmill.tasks.crews import crew_for
from corpusmill.tasks.merge import merge_step
from corpusmill.work import Assignment

_TASKS_PER_SLOT = 4


def merge(
    ledger: Ledger,
    corpus_id: int,
    assignment: Assignment,
    *,
    token: str,
    slots: int,
    after: Sequence[PrefectFuture[Any]] = (),
) -> Published:
    """Call it once the aggregator's results are committed. `after` are finished tasks to draw links from."""
    name = assignment.service.name
    step_task = merge_step.with_options(task_run_name=f"merge {name}")
    upstream = list(after)

    def spread(steps: Sequence[Callable[[], Any]]) -> list[Any]:
        nonlocal upstream
        running: deque[PrefectFuture[bytes]] = deque()
        results = []
        for step in steps:
            if len(running) >= slots * _TASKS_PER_SLOT:
                results.append(pickle.loads(running.popleft().result()))
            running.append(step_task.submit(token, pickle.dumps(step), wait_for=upstream))
        upstream = list(running)
        return results + [pickle.loads(future.result()) for future in running]

    return updating.update(ledger, corpus_id, assignment, partial(crew_for, token), spread, slots)
