"""A document's properties: what services found, under what the source says."""

from collections.abc import Sequence

from sqlalchemy import Connection

from corpusmill.ledger import changes, queueing, results, tracks
from corpusmill.ledger.database import Change
from corpusmill.ledger.results import Replacement
from corpusmill.ledger.tracks import Track
from corpusmill.model import Properties


def effective(
    connection: Connection, corpus_id: int, ids: Sequence[int], reader: str = ""
) -> dict[int, Properties]:
    """By document id. A `reader` service does not see what it, or a service after it, found."""
    all_tracks = tracks.tracks_of(connection, corpus_id)
    hidden = {track.service for track in tracks.with_dependents(all_tracks, [reader] if reader else [])}
    found: dict[int, Properties] = {id: {} for id in ids}
    # The import comes first among the tracks, and so has the last word here.
    for name, track in reversed(all_tracks.items()):
        if name not in hidden:
            for id, row in results.fetch(connection, track.id, ids).items():
                found[id].update(row.found_properties)
    return found


def note_results(change: Change, track: Track, replacements: Sequence[Replacement]) -> None:
    """Pass on the changes to properties that new results bring."""
    ids: list[int] = []
    names: set[str] = set()
    for old, new in replacements:
        if new and new.properties != (old.properties if old else None):
            before, after = old.found_properties if old else {}, new.found_properties
            names.update(name for name in before | after if before.get(name) != after.get(name))
            ids.append(new.document_id)
    if ids:
        changes.record(change, changes.PROPERTIES, ids)
        queueing.queue_readers(change, names, ids, origin=track.service)
