from dataclasses import dataclass

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from corpusmill.api import health, metrics
from corpusmill.api.health import Check
from corpusmill.errors import UnavailableError
from corpusmill.ledger.database import open_ledger
from corpusmill.web.access import Admin, Annotator
from corpusmill.web.shapes import HEAVY, Page

router = APIRouter(tags=["monitoring"])


@dataclass
class Health:
    status: str


@router.get("/health")
def get_health() -> Health:
    """Whether the server and its ledger answer. It needs no key, and so names no cause."""
    try:
        with open_ledger().reading() as connection:
            connection.exec_driver_sql("SELECT 1")
    except UnavailableError:
        raise UnavailableError("The ledger does not answer.") from None
    return Health("ok")


@router.get("/health/backends", dependencies=HEAVY)
def check_backends(_: Admin) -> Page[Check]:
    """Ask each back end that is configured, and list its workers."""
    return Page(health.check_health(), None)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(_: Annotator, corpus: str | None = None) -> PlainTextResponse:
    """In Prometheus's text format."""
    return PlainTextResponse(metrics.prometheus_text(corpus), media_type=metrics.CONTENT_TYPE)
