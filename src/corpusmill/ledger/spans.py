"""People's labels on spans of text."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, delete, insert, select

from corpusmill.enrichment.anchors import Quote
from corpusmill.ledger import changes, labelled
from corpusmill.ledger.bulk import select_by_id
from corpusmill.ledger.database import Change
from corpusmill.ledger.schema.properties import spans


class Span(NamedTuple):
    id: int
    document_id: int
    label: str
    quote: Quote
    start: int
    """Where it was when it was labelled."""
    author: str
    time: float


def add(change: Change, document_id: int, label: str, quote: Quote, start: int, author: str) -> Span:
    span = Span(0, document_id, label, quote, start, author, time.time())
    values = {name: value for name, value in span._asdict().items() if name != "id"}
    key = change.connection.execute(insert(spans).values(values)).inserted_primary_key
    assert key is not None
    changes.record(change, labelled.LABELS, [document_id])
    return span._replace(id=key[0])


def remove(change: Change, span: Span) -> None:
    change.connection.execute(delete(spans).where(spans.c.id == span.id))
    changes.record(change, labelled.LABELS, [span.document_id])


def of_documents(connection: Connection, ids: Sequence[int]) -> dict[int, list[Span]]:
    found: dict[int, list[Span]] = {}
    for row in select_by_id(connection, select(spans).order_by(spans.c.id), spans.c.document_id, ids):
        span = Span(*row)._replace(quote=msgspec.convert(row.quote, Quote))
        found.setdefault(span.document_id, []).append(span)
    return found
