"""From the names that people type to a track, and to a level of its report."""

from collections.abc import Sequence

from sqlalchemy import Connection

from corpusmill.errors import UsageError
from corpusmill.ledger import tracks
from corpusmill.ledger.corpora import Corpus
from corpusmill.ledger.counters import Path
from corpusmill.ledger.tracks import Track
from corpusmill.model import Status
from corpusmill.service import identifier

SEVERITIES = (*(status.value for status in Status), "info")


def track_of(connection: Connection, corpus: Corpus, service: str) -> Track:
    """By the service's name or its CorTeX identifier."""
    found = tracks.tracks_of(connection, corpus.id)
    for track in [] if service in found else found.values():
        if identifier(service) in (
            identifier(track.service),
            identifier(f"{track.service} v{track.version}"),
        ):
            return track
    return found.get(service) or tracks.get(connection, corpus, service)


def path_of(levels: Sequence[str]) -> Path:
    """A severity in any case, a category and a what."""
    if len(levels) > 3:
        raise UsageError("A report has three levels: severity, category and what.")
    if levels and levels[0].lower() not in SEVERITIES:
        raise UsageError(f"{levels[0]!r} is no severity. They are: {', '.join(SEVERITIES)}.")
    return (levels[0].lower(), *levels[1:]) if levels else ()
