"""The documents behind any level of a report."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Select, exists, select

from corpusmill.ledger import corpora
from corpusmill.ledger.counters import Path, counter_id, is_mentioned
from corpusmill.ledger.results import PAGE, QUEUED
from corpusmill.ledger.schema.core import documents, mentions, results
from corpusmill.ledger.tracks import Track


def unfinished(corpus_id: int, track_ids: list[int]) -> Select[Any]:
    """The documents that are queued for any of the tracks."""
    waiting = [
        ~exists().where(
            results.c.track_id == track_id, results.c.document_id == documents.c.id, results.c.state != QUEUED
        )
        for track_id in track_ids
    ]
    condition: Any = waiting[0]
    for other in waiting[1:]:
        condition = condition | other
    return select(documents.c.id).where(
        documents.c.id <= corpora.id_range(corpus_id)[1], documents.c.unit_id.is_not(None), condition
    )


def unfinished_imports(
    connection: Connection, imports: Track, track_ids: list[int], after: int, limit: int
) -> Sequence[tuple[int, int, int, str, str, int | None, int]]:
    """A page of those documents, each as its import's pack and place, id, entry, status, digest and size."""
    source = results.alias()
    query = (
        unfinished(imports.corpus_id, track_ids)
        .join(source, (source.c.track_id == imports.id) & (source.c.document_id == documents.c.id))
        .with_only_columns(
            source.c.pack,
            source.c.place,
            documents.c.id,
            documents.c.entry,
            source.c.state,
            source.c.digest,
            source.c.size,
        )
        .where(documents.c.id > max(after, corpora.id_range(imports.corpus_id)[0]))
    )
    return list(map(tuple, connection.execute(query.order_by(documents.c.id).limit(limit)).all()))


def _query(track: Track, path: Path) -> Select[Any]:
    if path == (QUEUED,):
        return unfinished(track.corpus_id, [track.id])
    if is_mentioned(path):
        return select(mentions.c.document_id).where(mentions.c.counter_id == counter_id(track.id, path))
    query = select(results.c.document_id).where(results.c.track_id == track.id)
    return query.where(results.c.state == path[0]) if path else query


def page_of(connection: Connection, query: Select[Any], corpus_id: int, after: int, limit: int) -> list[int]:
    id = query.selected_columns[0]
    after = max(after, corpora.id_range(corpus_id)[0])
    return list(connection.scalars(query.where(id > after).order_by(id).limit(limit)).all())


def page(connection: Connection, track: Track, path: Path, after: int = 0, limit: int = PAGE) -> list[int]:
    """Document ids under a severity, category or what, in the order of their import."""
    return page_of(connection, _query(track, path), track.corpus_id, after, limit)


def scan(connection: Connection, track: Track, path: Path) -> Iterator[list[int]]:
    after = 0
    while ids := page(connection, track, path, after):
        yield ids
        after = ids[-1]
