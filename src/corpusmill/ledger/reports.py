"""Read the report's levels from the counters."""

from typing import Any

from sqlalchemy import Connection, select

from corpusmill.ledger import corpora, results, selections, tracks
from corpusmill.ledger.counters import Path, counter_id
from corpusmill.ledger.documents import entries_of
from corpusmill.ledger.schema.core import counters
from corpusmill.ledger.tracks import Track
from corpusmill.model import Status

Row = dict[str, Any]


def children(
    connection: Connection, track: Track, path: Path, offset: int = 0, limit: int | None = None
) -> list[Row]:
    """The counters one level below the path, those with most documents first."""
    query = (
        select(counters.c.name, counters.c.documents, counters.c.messages)
        .where(counters.c.parent == counter_id(track.id, path))
        # The index ends in the id, so this order needs no sorting however many there are.
        .order_by(counters.c.documents.desc(), counters.c.id.desc())
    )
    return [row._asdict() for row in connection.execute(query.offset(offset).limit(limit))]


def statuses(connection: Connection, track: Track, documents: int) -> dict[str, int]:
    counted = {row["name"]: row["documents"] for row in children(connection, track, ())}
    counts = {status.value: counted.get(status, 0) for status in Status}
    counts[Status.QUEUED.value] = documents - sum(counts.values())
    return counts


def overview(connection: Connection, corpus_id: int) -> dict[str, dict[str, int]]:
    """Each service's documents by status. One that was only ever switched off is left out."""
    documents = corpora.by_id(connection, corpus_id).documents
    found = tracks.tracks_of(connection, corpus_id)
    return {name: statuses(connection, track, documents) for name, track in found.items() if track.version}


def severities(connection: Connection, track: Track, documents: int) -> list[Row]:
    counted = {row["name"]: row for row in children(connection, track, ())}
    rows = [
        {"name": name, "documents": count, "messages": counted.get(name, {}).get("messages", 0)}
        for name, count in statuses(connection, track, documents).items()
    ]
    return [row for row in [*rows, counted.get("info")] if row and (row["documents"] or row["messages"])]


def size_of(connection: Connection, track: Track, path: Path) -> int:
    """How many documents stand behind one level."""
    documents = corpora.by_id(connection, track.corpus_id).documents
    if not path:
        return documents
    if path == (Status.QUEUED,):
        return statuses(connection, track, documents)[Status.QUEUED]
    query = select(counters.c.documents).where(counters.c.id == counter_id(track.id, path))
    return connection.scalar(query) or 0


def entries(
    connection: Connection, track: Track, path: Path, after: int, limit: int
) -> tuple[list[Row], int | None]:
    """A page of the documents behind one level, and where the next page starts."""
    # Asking for no more than there are spares a search of the whole corpus for the last queued one.
    ids = selections.page(connection, track, path, after, min(limit + 1, size_of(connection, track, path)))
    shown = ids[:limit]
    names, found = entries_of(connection, shown), results.fetch(connection, track.id, shown)
    rows = []
    for id in shown:
        result = found.get(id)
        logged = result.message_counts if result and result.state != Status.QUEUED else []
        rows.append(
            {
                "name": names[id],
                "documents": 1,
                "messages": sum(message[3] for message in logged if message[: len(path)] == path),
                "status": result.state if result else Status.QUEUED.value,
            }
        )
    return rows, shown[-1] if len(ids) > limit else None
