"""Tie a session to its Prefect flow run: progress and the report go there, and a cancel comes from there."""

import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import copy_context
from uuid import UUID

import httpx
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext
from prefect.exceptions import PrefectException
from prefect.states import Crashed

from corpusmill.flows.session import Session
from corpusmill.ledger import reports, runs

_LOOK_SECONDS = 2.0
# The ledger is the record. A run goes on if Prefect cannot be told about it.
_UNHEARD = (PrefectException, httpx.HTTPError)


def current_flow_run() -> tuple[SyncPrefectClient, FlowRun]:
    context = FlowRunContext.get()
    assert context is not None and context.flow_run is not None
    assert isinstance(context.client, SyncPrefectClient)
    return context.client, context.flow_run


@contextmanager
def linked(session: Session) -> Iterator[None]:
    client, flow_run = current_flow_run()
    link = _Link(session, client, flow_run.id)
    link.record()
    over = threading.Event()
    watching = threading.Thread(target=copy_context().run, args=(link.watch, over), daemon=True)
    watching.start()
    try:
        yield
    finally:
        over.set()
        watching.join(_LOOK_SECONDS)
        with suppress(*_UNHEARD):
            link.publish_end()


class _Link:
    def __init__(self, session: Session, client: SyncPrefectClient, flow_run: UUID) -> None:
        self._session, self._client, self._flow_run = session, client, flow_run
        self._bar: UUID | None = None
        self._shown = ""

    def record(self) -> None:
        """Note Prefect's id for this run, and tell Prefect of an earlier one whose process was killed."""
        run_id = self._session.run_id
        with self._session.ledger.writing() as connection:
            runs.save(connection, run_id, flow_run=str(self._flow_run))
            earlier = runs.recent(connection, self._session.corpus.id, before=run_id, limit=5)
        for run in earlier:
            if run.flow_run and run.state not in (runs.COMPLETED, runs.RUNNING):
                with suppress(*_UNHEARD):
                    state = self._client.read_flow_run(UUID(run.flow_run)).state
                    if state and not state.is_final():
                        self._client.set_flow_run_state(UUID(run.flow_run), Crashed(message=run.error), True)

    def watch(self, over: threading.Event) -> None:
        """Prefect stops only the runs that it started itself, so this one has to look."""
        while not over.wait(_LOOK_SECONDS):
            with suppress(*_UNHEARD):
                state = self._client.read_flow_run(self._flow_run).state
                if state and (state.is_cancelling() or state.is_cancelled()):
                    self._session.cancelled.set()
                self._publish_progress()

    def _publish_progress(self) -> None:
        steps = dict(self._session.steps)
        text = ", ".join(f"{_plain(name)}: {done:,} of {total:,}" for name, (done, total) in steps.items())
        if text == self._shown:
            return
        done, total = map(sum, zip(*steps.values(), strict=True))
        percent = 100 * done / total if total else 100.0
        if self._bar is None:
            bar = ArtifactCreate(type="progress", data=percent, description=text, flow_run_id=self._flow_run)
            self._bar = self._client.create_artifact(bar).id
        else:
            self._client.update_artifact(self._bar, ArtifactUpdate(data=percent, description=text))
        self._shown = text

    def publish_end(self) -> None:
        corpus = self._session.corpus
        with self._session.ledger.reading() as connection:
            overview = reports.overview(connection, corpus.id)
        self._publish_progress()
        self._client.create_artifact(
            ArtifactCreate(
                key="-".join(["report", *re.findall("[a-z0-9]+", corpus.name.lower())]),
                type="markdown",
                description=f"Report of {_plain(corpus.name)}",
                data=_table(overview),
                flow_run_id=self._flow_run,
            )
        )


def _plain(text: str) -> str:
    """Prefect reads descriptions as Markdown."""
    return re.sub(r"[\\`*_\[\]<>|&!~:@]", r"\\\g<0>", text)


def _table(overview: Mapping[str, Mapping[str, int]]) -> str:
    statuses = list(next(iter(overview.values())))
    rows = [["service", *statuses], ["---", *["---:"] * len(statuses)]]
    rows += [[_plain(name), *(f"{n:,}" for n in counts.values())] for name, counts in overview.items()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
