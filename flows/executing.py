"""What the `process` flow does, and what any flow needs around its session."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from uuid import UUID

import httpx
from prefect.client.orchestration import get_client
from prefect.exceptions import PrefectException
from prefect.runtime import flow_run
from prefect.states import Crashed

from corpusmill.flows import importing, servicing
from corpusmill.flows.launch import PREPARED
from corpusmill.flows.pump import pumping
from corpusmill.flows.request import Request
from corpusmill.flows.session import Session, open_session
from corpusmill.ledger import runs


@contextmanager
def flow_session(request: Request) -> Iterator[Session]:
    """The caller's session or, in a run that Prefect started, a new one."""
    with ExitStack() as stack:
        yield PREPARED.get() or stack.enter_context(open_session(request))


def link_to_flow_run(session: Session) -> None:
    """Note Prefect's id for this run, and tell Prefect of an earlier one whose process was killed."""
    run_id = session.run_id
    with session.ledger.writing() as connection:
        runs.save(connection, run_id, flow_run=flow_run.get_id())
        earlier = runs.recent(connection, session.corpus.id, before=run_id, limit=5)
    for run in earlier:
        if run.flow_run and run.state != runs.COMPLETED:
            with get_client(sync_client=True) as client, suppress(PrefectException, httpx.HTTPError):
                state = client.read_flow_run(UUID(run.flow_run)).state
                if state and not state.is_final():
                    client.set_flow_run_state(UUID(run.flow_run), Crashed(message=run.error), force=True)


def execute(request: Request) -> None:
    with flow_session(request) as session:
        if not session.has_work():
            return
        link_to_flow_run(session)
        with pumping(session) as pump:
            if session.has_unread:
                importing.import_sources(session, pump)
            servicing.run_services(session, pump)
