"""Streams in the ledger: a log for each partition, the processors' offsets, and their metrics."""

import time
from collections.abc import Mapping, Sequence

import msgspec
from sqlalchemy import ColumnElement, Connection, delete, func, select

from corpusmill.ledger.bulk import delete_rows, insert_rows, number_of
from corpusmill.ledger.database import Change
from corpusmill.ledger.schema.streams import stream_metrics, stream_offsets, stream_partitions, stream_records
from corpusmill.model import digest_of
from corpusmill.streams.events import Event

PIPES, FUNCTIONS, ENRICHERS = "streams", "streams.func", "enrichment"
"""The families of metrics."""


def _log_id(corpus_id: int, stream: str, partition: int) -> int:
    return digest_of(corpus_id, stream, partition)


def _in_log(corpus_id: int, stream: str, partition: int) -> ColumnElement[bool]:
    return stream_records.c.log_id == _log_id(corpus_id, stream, partition)


def ends(connection: Connection, corpus_id: int) -> dict[str, list[int]]:
    """By stream, the place of each partition's next record."""
    c, found = stream_partitions.c, dict[str, list[int]]()
    query = select(c.stream, c.next_place).where(c.corpus_id == corpus_id).order_by(c.stream, c.number)
    for stream, place in connection.execute(query):
        found.setdefault(stream, []).append(place)
    return found


def append(change: Change, stream: str, records: Sequence[tuple[int, Event]], partitions: int) -> None:
    """Add events, each with its document's id. A stream keeps the partitions that it was made with."""
    if not records:
        return
    connection, corpus_id = change.connection, change.corpus_id
    places = ends(connection, corpus_id).get(stream) or [0] * partitions
    logs = [_log_id(corpus_id, stream, number) for number in range(len(places))]
    now, rows = time.time(), []
    for id, event in records:
        number = id % len(places)
        rows.append((logs[number], places[number], id, now, msgspec.json.encode(event).decode()))
        places[number] += 1
    insert_rows(connection, stream_records, rows)
    delete_rows(connection, stream_partitions, [(corpus_id, stream, number) for number in range(len(places))])
    insert_rows(connection, stream_partitions, [(corpus_id, stream, *pair) for pair in enumerate(places)])


def start(connection: Connection, corpus_id: int, stream: str, partition: int) -> int | None:
    """The place of the partition's oldest record."""
    return number_of(
        connection, select(func.min(stream_records.c.place)).where(_in_log(corpus_id, stream, partition))
    )


def read(
    connection: Connection, corpus_id: int, stream: str, partition: int, place: int, limit: int
) -> list[tuple[int, str]]:
    """Places and records, from that place on."""
    c = stream_records.c
    query = select(c.place, c.record).where(_in_log(corpus_id, stream, partition), c.place >= place)
    return [(found, record) for found, record in connection.execute(query.order_by(c.place).limit(limit))]


def first_since(
    connection: Connection, corpus_id: int, stream: str, partition: int, moment: float
) -> int | None:
    c = stream_records.c
    query = select(c.place).where(_in_log(corpus_id, stream, partition), c.time >= moment)
    return number_of(connection, query.order_by(c.place).limit(1))


def drop_before(connection: Connection, corpus_id: int, stream: str, partition: int, place: int) -> None:
    old = (_in_log(corpus_id, stream, partition), stream_records.c.place < place)
    connection.execute(delete(stream_records).where(*old))


def offsets(
    connection: Connection, corpus_id: int, backend: str, stream: str, processor: str
) -> dict[int, int]:
    """By partition."""
    c = stream_offsets.c
    own = (c.corpus_id == corpus_id, c.backend == backend, c.stream == stream, c.processor == processor)
    return dict(connection.execute(select(c.number, c.place).where(*own)).all())


def move(change: Change, backend: str, stream: str, processor: str, partition: int, place: int) -> None:
    key = (change.corpus_id, backend, stream, processor, partition)
    delete_rows(change.connection, stream_offsets, [key])
    insert_rows(change.connection, stream_offsets, [(*key, place)])


def metrics(connection: Connection, corpus_id: int) -> dict[tuple[str, str, str], float]:
    """By family, subject and name."""
    rows = connection.execute(select(stream_metrics).where(stream_metrics.c.corpus_id == corpus_id))
    return {(row.family, row.subject, row.name): row.value for row in rows}


def count(change: Change, family: str, subject: str, amounts: Mapping[str, float]) -> None:
    before = metrics(change.connection, change.corpus_id)
    after = {
        (family, subject, name): n + before.get((family, subject, name), 0) for name, n in amounts.items()
    }
    delete_rows(change.connection, stream_metrics, [(change.corpus_id, *key) for key in after])
    insert_rows(change.connection, stream_metrics, [(change.corpus_id, *key, n) for key, n in after.items()])
