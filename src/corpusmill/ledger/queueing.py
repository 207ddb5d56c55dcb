"""Queue results. Whatever depends on a queued result is queued with it, in the same transaction."""

from collections.abc import Collection, Sequence

from corpusmill.ledger import results, selections, tracks
from corpusmill.ledger.counters import Path
from corpusmill.ledger.database import Change
from corpusmill.ledger.results import QUEUED, Result
from corpusmill.ledger.tracks import Track


def queue(change: Change, services: Collection[str], ids: Sequence[int], *, rerun: bool = False) -> None:
    """Queue these documents for the services and their dependents.

    Without `rerun`, a result whose fingerprint still holds comes back without being computed again.
    """
    if not (services and ids):
        return
    for track in tracks.with_dependents(tracks.tracks_of(change.connection, change.corpus_id), services):
        rows = results.fetch(change.connection, track.id, ids)
        replacements = []
        for id in ids:
            # A missing row gets one too: its ticket stops a partition in flight from clearing it.
            row = rows.get(id) or Result(track.id, id, QUEUED)
            queued = row._replace(state=QUEUED, ticket=change.number, code=None if rerun else row.code)
            replacements.append((rows.get(id), queued))
        results.write(change, track, replacements)


def queue_selection(change: Change, track: Track, path: Path = (), *, rerun: bool = False) -> int:
    """Queue the documents under one level of a report. Returns how many there were."""
    count = 0
    for ids in selections.scan(change.connection, track, path):
        queue(change, [track.service], ids, rerun=rerun)
        count += len(ids)
    return count
