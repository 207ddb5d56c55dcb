"""Merge an aggregator's parts into its resource, as tasks of the flow that is running."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from prefect.futures import PrefectFuture

from corpusmill.flows.pump import Pump, Step
from corpusmill.flows.session import Session
from corpusmill.resources import updating
from corpusmill.tasks.crews import crew_for
from corpusmill.tasks.merge import merge_step
from corpusmill.work import Assignment


class _StepFailed(Exception):
    """The session has the cause."""


def publish(
    session: Session, pump: Pump, assignment: Assignment, after: Sequence[PrefectFuture[Any]] = ()
) -> None:
    """The aggregator's results must be committed. Prefect draws links from the finished tasks `after`."""
    name = assignment.service.name
    label = f"merge {name}"
    # Prefect's annotations do not allow `wait_for` alone.
    submit: Callable[..., PrefectFuture[bytes]] = merge_step.with_options(task_run_name=label).submit
    upstream: list[Any] = list(after)

    def spread(steps: Sequence[Callable[[], Any]]) -> list[Any]:
        results: dict[int, bytes] = {}
        futures: list[PrefectFuture[Any]] = []

        def commit(number: int, result: bytes) -> None:
            results[number] = result
            session.advance(label, 1)

        def submitted() -> Iterator[list[Step]]:
            for number, step in enumerate(steps):
                if name not in session.failures:
                    futures.append(submit(session.token, pickle.dumps(step), wait_for=upstream))
                    yield [Step(name, futures[-1], partial(commit, number))]

        session.expect(label, len(steps))
        pump.run(submitted())
        if len(results) < len(steps):
            raise _StepFailed
        upstream[:] = futures[-pump.slots :]
        return [pickle.loads(results[number]) for number in range(len(steps))]

    with suppress(_StepFailed):
        crew = partial(crew_for, session.token)
        updating.update(session.ledger, session.corpus.id, assignment, crew, spread, pump.slots)
