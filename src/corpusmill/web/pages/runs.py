"""List, start, follow and cancel runs."""

from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response

from corpusmill.api import browsing, runs, starting
from corpusmill.web.access import Annotator, Developer, Reviewer
from corpusmill.web.pages.forms import Position, Typed
from corpusmill.web.pages.rendering import ROWS, go_to, page
from corpusmill.web.shapes import Id

router = APIRouter(prefix="/runs")

_EVENTS = 200


def prefect_page(request: Request) -> str:
    """Where Prefect's UI is, with no credential. Empty where there is no server."""
    if (address := request.app.state.prefect) is None:
        return ""
    parts = urlsplit(address.url.removesuffix("/").removesuffix("/api"))
    return str(parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl())


@router.get("")
def list_runs(request: Request, _: Annotator, corpus: str = "", start: Position = 0) -> Response:
    found = runs.list_runs(corpus or None, before=start or None, limit=ROWS + 1)
    return page(
        request,
        "runs/list.html",
        corpus=corpus,
        corpora=browsing.corpus_names(),
        runs=found[:ROWS],
        start=start,
        following=found[ROWS - 1].id if len(found) > ROWS else None,
    )


@router.post("")
def start_run(request: Request, user: Developer, corpus: Typed, pipeline: Typed = "") -> Response:
    return go_to(request, f"/runs/{starting.start_run(user, corpus=corpus, pipeline=pipeline or None).id}")


@router.get("/{id}")
def show_run(request: Request, _: Annotator, id: Id, level: str = "info", start: Position = 0) -> Response:
    run, events = runs.get_run(id), runs.list_events(id, level=level, after=start, limit=_EVENTS + 1)
    return page(
        request,
        "runs/run.html",
        run=run,
        corpus_exists=run.corpus in browsing.corpus_names(),
        prefect=prefect_page(request),
        level=level,
        events=events[:_EVENTS],
        start=start,
        following=events[_EVENTS - 1].id if len(events) > _EVENTS else None,
    )


@router.post("/{id}/cancel")
def cancel_run(request: Request, _: Reviewer, id: Id) -> Response:
    runs.cancel_run(id)
    return go_to(request, f"/runs/{id}")
