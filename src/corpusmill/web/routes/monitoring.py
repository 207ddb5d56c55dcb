from dataclasses import dataclass

from fastapi import APIRouter

from corpusmill.errors import UnavailableError
from corpusmill.ledger.database import open_ledger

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
