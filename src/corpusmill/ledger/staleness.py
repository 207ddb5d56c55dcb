"""Bring a track in line with its service, and queue what that makes stale."""

from corpusmill.ledger import queueing, tracks
from corpusmill.ledger.database import Change
from corpusmill.ledger.tracks import Track
from corpusmill.work import Assignment


def is_aligned(track: Track | None, assignment: Assignment) -> bool:
    terms = assignment.terms
    wanted = (assignment.code, terms.timeout, terms.memory)
    return track is not None and (track.code, track.timeout, track.memory) == wanted


def align(change: Change, assignment: Assignment) -> None:
    service, terms = assignment.service, assignment.terms
    before = tracks.tracks_of(change.connection, change.corpus_id).get(service.name)
    tracks.save(
        change,
        service.name,
        kind=service.kind,
        version=service.version,
        code=assignment.code,
        prerequisites=list(service.prerequisites),
        properties=list(service.properties),
        timeout=terms.timeout,
        memory=terms.memory,
    )
    if before is None:
        return
    if before.code != assignment.code:
        queueing.queue_selection(change, before)
    if terms.timeout > before.timeout:
        queueing.queue_selection(change, before, ("fatal", "timeout"), rerun=True)
    if terms.memory > before.memory:
        queueing.queue_selection(change, before, ("fatal", "memory"), rerun=True)
