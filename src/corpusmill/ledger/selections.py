"""The documents behind any level of a report."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Select, exists, or_, select

from corpusmill.ledger import corpora
from corpusmill.ledger.counters import Path, counter_id, is_mentioned
from corpusmill.ledger.results import PAGE, QUEUED
from corpusmill.ledger.schema.core import documents, mentions, results
from corpusmill.ledger.tracks import Track


def _present(corpus_id: int) -> Select[Any]:
    return select(documents.c.id).where(
        documents.c.id <= corpora.id_range(corpus_id)[1], documents.c.unit_id.is_not(None)
    )


def unfinished_imports(
    connection: Connection, imports: Track, track_ids: list[int], after: int, limit: int
) -> Sequence[tuple[int, int, int, str, str, int | None, int]]:
    """A page of the documents that are queued for any of the tracks.

    Each is its import's pack and place, its id and entry, and its import's status, digest and size.
    """
    source = results.alias()
    id = source.c.document_id
    waiting = [
        ~exists().where(
            results.c.track_id == track_id, results.c.document_id == id, results.c.state != QUEUED
        )
        for track_id in track_ids
    ]
    # Bounded and ordered by the import's own key, so that no database sorts the whole corpus for a page.
    query = (
        select(
            source.c.pack,
            source.c.place,
            id,
            documents.c.entry,
            source.c.state,
            source.c.digest,
            source.c.size,
        )
        .join_from(source, documents, documents.c.id == id)
        .where(source.c.track_id == imports.id, id > after, or_(*waiting))
    )
    return list(map(tuple, connection.execute(query.order_by(id).limit(limit)).all()))


def _query(track: Track, path: Path) -> Select[Any]:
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
    ids = page_of(connection, _query(track, path), track.corpus_id, after, limit)
    if path == (QUEUED,):
        ids = sorted(ids + _rowless(connection, track, after, limit))[:limit]
    return ids


def _rowless(connection: Connection, track: Track, after: int, limit: int) -> list[int]:
    has_row = exists().where(results.c.track_id == track.id, results.c.document_id == documents.c.id)
    query = _present(track.corpus_id).where(~has_row)
    return page_of(connection, query, track.corpus_id, max(after, track.filled), limit)


def filled_up_to(connection: Connection, track: Track) -> int:
    """What the track's `filled` can be raised to."""
    if first := _rowless(connection, track, 0, 1):
        return first[0] - 1
    return corpora.id_range(track.corpus_id)[0] + corpora.by_id(connection, track.corpus_id).last_serial


def scan(connection: Connection, track: Track, path: Path) -> Iterator[list[int]]:
    after = 0
    while ids := page(connection, track, path, after):
        yield ids
        after = ids[-1]
