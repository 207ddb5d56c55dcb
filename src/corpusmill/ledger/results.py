"""Results, and the one way to change them, which keeps the counters and the change log in step."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, select

from corpusmill.ledger import changes, counters
from corpusmill.ledger.bulk import delete_rows, insert_rows, select_by_id
from corpusmill.ledger.database import Change
from corpusmill.ledger.schema.core import history, results
from corpusmill.ledger.tracks import Track
from corpusmill.model import MessageCount, Properties

QUEUED = "queued"
PAGE = 10_000

_decode_messages = msgspec.json.Decoder(list[MessageCount]).decode


class Result(NamedTuple):
    """One row. A document with no row is queued too."""

    track_id: int
    document_id: int
    state: str
    """What reports show: `queued`, or else the status."""
    ticket: int = 0
    """The number of the change that queued it."""
    status: str | None = None
    """How it last ended. A queued result returns to that if its fingerprint turns out to hold."""
    code: int | None = None
    """The track's `code` at the time. A rerun clears it, so that the fingerprint cannot hold."""
    inputs: int | None = None
    """The digest of its input, its prerequisites' outputs and its declared properties."""
    digest: int | None = None
    """Of the output; None where there is none."""
    size: int = 0
    pack: int | None = None
    place: int = 0
    """Its row in the pack."""
    run_id: int | None = None
    messages: str | None = None
    properties: str | None = None
    seconds: float = 0.0
    memory: int = 0

    @property
    def message_counts(self) -> list[MessageCount]:
        return _decode_messages(self.messages) if self.messages else []

    @property
    def found_properties(self) -> Properties:
        return msgspec.json.decode(self.properties, type=Properties) if self.properties else {}


Replacement = tuple[Result | None, Result | None]
"""A document's row as it is, and as it is to be."""


def fetch(connection: Connection, track_id: int, ids: Sequence[int]) -> dict[int, Result]:
    query = select(results).where(results.c.track_id == track_id)
    return {row[1]: Result._make(row) for row in select_by_id(connection, query, results.c.document_id, ids)}


def page(connection: Connection, track_id: int, after: int = 0, limit: int = PAGE) -> list[Result]:
    """A track's rows, by document id."""
    query = select(results).where(results.c.track_id == track_id, results.c.document_id > after)
    return [
        Result._make(row) for row in connection.execute(query.order_by(results.c.document_id).limit(limit))
    ]


def scan(connection: Connection, track_id: int) -> Iterator[list[Result]]:
    """All of a track's rows, a page at a time."""
    after = 0
    while rows := page(connection, track_id, after):
        yield rows
        after = rows[-1].document_id


def write(change: Change, track: Track, replacements: Sequence[Replacement]) -> None:
    """Replace rows. Each old row must have been read in this same transaction."""
    if not replacements:
        return
    connection = change.connection
    old = [row for row, _ in replacements if row]
    new = [row for _, row in replacements if row]
    delete_rows(connection, results, [row[:2] for row in old])
    insert_rows(connection, results, new)
    counters.adjust(connection, track.id, shown(old), shown(new))
    changes.record(change, track.service, {row.document_id for row in old + new})


def shown(rows: Sequence[Result]) -> list[counters.Shown]:
    return [
        (row.document_id, row.state, _decode_messages(row.messages) if row.messages else ())
        for row in rows
        if row.state != QUEUED
    ]


def remember(change: Change, rows: Sequence[Result], run_id: int) -> None:
    """Keep rows that this run replaces, for `diff` and `rollback`."""
    insert_rows(change.connection, history, [(*row, run_id) for row in rows if row.status])
