"""What each result cost. A result has its own time and memory; the rest is known for its pack."""

import random
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, Select, select

from corpusmill.ledger import corpora
from corpusmill.ledger.bulk import select_by_id, select_in
from corpusmill.ledger.documents import entries_of
from corpusmill.ledger.results import PAGE, QUEUED, Result
from corpusmill.ledger.schema.core import packs, results
from corpusmill.ledger.tracks import Track
from corpusmill.model import Status

PROCESSED = (Status.OK.value, Status.WARNING.value, Status.ERROR.value, Status.FATAL.value)
_MOST_DRAWS = 10_000


class Timing(msgspec.Struct, gc=False):
    entry: str
    status: str
    size: int
    wait_seconds: float
    decode_seconds: float
    deserialize_seconds: float
    process_seconds: float
    memory: int
    worker: str
    error: str | None
    run: int | None


class Cost(NamedTuple):
    document_id: int
    seconds: float
    memory: int
    size: int


def describe(connection: Connection, rows: list[Result]) -> list[Timing]:
    entries = entries_of(connection, [row.document_id for row in rows])
    made_in = select_in(connection, select(packs), packs.c.id, list({row.pack for row in rows}))
    shared = {
        pack.id: (
            pack.wait_seconds,
            pack.decode_seconds / pack.documents,
            pack.deserialize_seconds / pack.documents,
            pack.worker,
        )
        for pack in made_in
    }
    timings = []
    for row in rows:
        wait, decode, deserialize, worker = shared.get(row.pack, (0.0, 0.0, 0.0, ""))
        times = (wait, decode, deserialize, row.seconds)
        entry = entries[row.document_id]
        timings.append(
            Timing(entry, row.state, row.size, *times, row.memory, worker, _error(row), row.run_id)
        )
    return timings


def _error(row: Result) -> str | None:
    if row.state in (Status.ERROR, Status.FATAL):
        for severity, category, what, _ in row.message_counts:
            if severity == row.state:
                return f"{category}:{what}"
    return None


def finished(connection: Connection, track: Track, after: int, limit: int) -> list[Result]:
    query = select(results).where(
        results.c.track_id == track.id, results.c.document_id > after, results.c.state != QUEUED
    )
    return list(map(Result._make, connection.execute(query.order_by(results.c.document_id).limit(limit))))


def _costs(track: Track) -> Select[*tuple[Any, ...]]:
    # Not `state IN`, for which the database would take the index by state, and lose the order by id.
    return select(results.c.document_id, results.c.seconds, results.c.memory, results.c.size).where(
        results.c.track_id == track.id,
        results.c.state.not_in([s.value for s in Status if s not in PROCESSED]),
    )


def all_costs(connection: Connection, track: Track) -> Iterator[list[tuple[int, float, int, int]]]:
    """The fields of `Cost` for each document that the service has processed, a page at a time."""
    query, after = _costs(track).order_by(results.c.document_id).limit(5 * PAGE), 0
    while rows := connection.execute(query.where(results.c.document_id > after)).all():
        yield list(map(tuple, rows))
        after = rows[-1][0]


def sampled_costs(connection: Connection, track: Track, size: int) -> tuple[list[Cost], bool]:
    """Those among about `size` random documents, and whether that was all of the corpus."""
    corpus, first = corpora.by_id(connection, track.corpus_id), corpora.id_range(track.corpus_id)[0] + 1
    if corpus.documents <= size:
        return [Cost(*row) for page in all_costs(connection, track) for row in page], True
    # Source units and removed documents have taken ids too.
    count = min(size * corpus.last_serial // corpus.documents, _MOST_DRAWS)
    drawn = sorted(random.Random(track.id).sample(range(first, first + corpus.last_serial), count))
    rows = select_by_id(connection, _costs(track), results.c.document_id, drawn)
    return list(map(Cost._make, rows)), False
