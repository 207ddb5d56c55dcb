"""A sample of a corpus that covers its statuses and its commonest messages."""

import random
from itertools import chain, zip_longest

from sqlalchemy import Connection, func, select

from corpusmill.ledger import corpora, reports, selections
from corpusmill.ledger.counters import Path
from corpusmill.ledger.schema.core import results
from corpusmill.ledger.tracks import Track
from corpusmill.model import Status

_TRIED = (Status.FATAL, Status.ERROR, Status.WARNING, Status.OK, Status.SKIPPED, Status.QUEUED)
_DRAWN_FROM = 20_000


def stratified(connection: Connection, track: Track, size: int, seed: int) -> list[int]:
    """Documents in turn from each status and each common message. The same seed gives the same sample."""
    generator = random.Random(seed)
    strata = [_draw(connection, track, path, size, generator) for path in _strata(connection, track, size)]
    in_turn = (id for id in chain.from_iterable(zip_longest(*strata)) if id is not None)
    return list(dict.fromkeys(in_turn))[:size]


def _strata(connection: Connection, track: Track, size: int) -> list[Path]:
    statuses: list[Path] = [(status.value,) for status in _TRIED]
    leaves = [
        (what["documents"], (*status, category["name"], what["name"]))
        for status in statuses[:3]
        for category in reports.children(connection, track, status, limit=size)
        for what in reports.children(connection, track, (*status, category["name"]), limit=size)
    ]
    return statuses + [path for _, path in sorted(leaves, reverse=True)[: size // 3]]


def _draw(connection: Connection, track: Track, path: Path, size: int, generator: random.Random) -> list[int]:
    count = reports.size_of(connection, track, path)
    if count > _DRAWN_FROM:
        first = corpora.id_range(track.corpus_id)[0]
        serials = corpora.by_id(connection, track.corpus_id).last_serial
        starts = (first + generator.randrange(serials) for _ in range(size))
        return [id for start in starts for id in selections.page(connection, track, path, start, 1)]
    ids = selections.page(connection, track, path, limit=count)
    return generator.sample(ids, min(size, len(ids)))


def total_size(connection: Connection, track: Track) -> int:
    return int(connection.scalar(select(func.sum(results.c.size)).where(results.c.track_id == track.id)) or 0)
