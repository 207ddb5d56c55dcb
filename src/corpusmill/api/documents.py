"""A corpus's documents, each with the status and the metrics of its results."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, select

from corpusmill.ledger import corpora, reports, results, selections, tracks
from corpusmill.ledger.bulk import select_in
from corpusmill.ledger.database import open_ledger
from corpusmill.ledger.documents import document_id, entries_of
from corpusmill.ledger.naming import path_of, track_of
from corpusmill.ledger.schema.core import packs
from corpusmill.model import IMPORT, Status


@dataclass(frozen=True)
class Metrics:
    """Waiting, decoding and deserialising are timed for each partition. A document has an equal share."""

    status: Status
    run: int | None = None
    size: int = 0
    """Bytes of output."""
    messages: int = 0
    memory: int = 0
    process_seconds: float = 0.0
    wait_seconds: float = 0.0
    decode_seconds: float = 0.0
    deserialize_seconds: float = 0.0


@dataclass(frozen=True)
class Measured:
    entry: str
    results: dict[str, Metrics]
    """By service, prerequisites first."""


def list_documents(
    corpus: str, service: str = IMPORT, *levels: str, start: int = 0, limit: int = 100
) -> tuple[list[Measured], int | None]:
    """A page of those under one level of a service's report, and where the next page starts."""
    with open_ledger().reading() as connection:
        found = corpora.get(connection, corpus)
        track, path = track_of(connection, found, service), path_of(levels)
        most = min(limit + 1, reports.size_of(connection, track, path))
        ids = selections.page(connection, track, path, start, most)
        return _measured(connection, found.id, ids[:limit]), ids[limit - 1] if len(ids) > limit else None


def get_document(corpus: str, entry: str) -> Measured:
    with open_ledger().reading() as connection:
        found = corpora.get(connection, corpus)
        return _measured(connection, found.id, [document_id(connection, found, entry)])[0]


def _measured(connection: Connection, corpus_id: int, ids: Sequence[int]) -> list[Measured]:
    used = [track for track in tracks.tracks_of(connection, corpus_id).values() if track.version]
    rows = {track.service: results.fetch(connection, track.id, ids) for track in used}
    pack_ids = list({row.pack for found in rows.values() for row in found.values() if row.pack is not None})
    shares = {
        pack.id: [
            seconds / max(1, pack.documents)
            for seconds in (pack.wait_seconds, pack.decode_seconds, pack.deserialize_seconds)
        ]
        for pack in select_in(connection, select(packs), packs.c.id, pack_ids)
    }

    def metrics(row: results.Result | None) -> Metrics:
        if row is None:
            return Metrics(Status.QUEUED)
        messages = sum(message[3] for message in row.message_counts)
        timings = [row.seconds, *shares.get(row.pack, ())]
        return Metrics(Status(row.state), row.run_id, row.size, messages, row.memory, *timings)

    entries = entries_of(connection, ids)
    return [
        Measured(entries[id], {name: metrics(found.get(id)) for name, found in rows.items()}) for id in ids
    ]
