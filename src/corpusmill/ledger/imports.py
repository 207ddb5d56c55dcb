"""The ledger's side of an import: which units to read, which entry is a document, what has gone.

A unit is `reading` until all its entries are in, then `current`, and `retired` once it has changed or left
the source. A document that no other unit takes over from a retired one is removed at the import's end.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, Select, delete, exists, func, select, update

from corpusmill.ledger import commits, corpora, queueing, results, tracks
from corpusmill.ledger.bulk import chunks, delete_rows, insert_rows, select_in
from corpusmill.ledger.database import Change
from corpusmill.ledger.results import Replacement, Result
from corpusmill.ledger.schema.core import copies, documents, purged, units
from corpusmill.ledger.tracks import Track
from corpusmill.model import IMPORT, Status, digest_of
from corpusmill.sources.model import Unit
from corpusmill.work import Imported, PackFacts

READING, CURRENT, RETIRED = "reading", "current", "retired"
CLASH = ("warning", "duplicate", "id")


class _Holder(NamedTuple):
    """A document's row."""

    id: int
    corpus_id: int
    entry: str
    unit_id: int | None
    newness: str


class _UnitRow(NamedTuple):
    source_id: int
    path: str
    state: str


def current_units(connection: Connection, corpus_id: int, source_id: int) -> dict[str, tuple[int, int]]:
    """The stamp and id of each unit that is wholly imported, by key."""
    query = select(units.c.path, units.c.stamp, units.c.id).where(
        units.c.corpus_id == corpus_id, units.c.state == CURRENT, units.c.source_id == source_id
    )
    return {path: (stamp, id) for path, stamp, id in connection.execute(query)}


def retire(change: Change, unit_ids: Iterable[int], reading: Collection[int] = ()) -> None:
    """Retire these units and half-read ones. `reading` has the ids of the sources that are about to be read.

    Which copy of an entry wins may change with them, so their rivals are retired too: those that lost to
    one, and those that beat one, unless their source is not being read.
    """
    connection = change.connection
    mine = units.c.corpus_id == change.corpus_id
    connection.execute(update(units).where(mine, units.c.state == READING).values(state=RETIRED))
    retiring = set(unit_ids)
    rivals = connection.execute(
        select(copies.c.unit_id, units.c.id, units.c.source_id)
        .join(documents, documents.c.id == copies.c.document_id)
        .join(units, units.c.id == documents.c.unit_id)
        .where(copies.c.document_id.between(*corpora.id_range(change.corpus_id)))
        .distinct()
    ).all()
    if rivals:
        links = [(winner, loser) for loser, winner, _ in rivals]
        links += [(loser, winner) for loser, winner, source_id in rivals if source_id in reading]
        retiring.update(connection.scalars(_retired(change.corpus_id)))
        while more := {follower for first, follower in links if first in retiring} - retiring:
            retiring |= more
    _set_state(connection, list(retiring), RETIRED)
    connection.execute(delete(copies).where(copies.c.unit_id.in_(_retired(change.corpus_id))))


def read_again(change: Change, document_ids: Sequence[int]) -> None:
    """Have the next import read these documents' units, though their stamps are as they were."""
    rows = select_in(change.connection, select(documents.c.unit_id), documents.c.id, document_ids)
    retire(change, {row.unit_id for row in rows})


def _retired(corpus_id: int) -> Select[int]:
    return select(units.c.id).where(units.c.corpus_id == corpus_id, units.c.state == RETIRED)


def has_retired(connection: Connection, corpus_id: int) -> bool:
    return connection.scalar(_retired(corpus_id).limit(1)) is not None


def _set_state(connection: Connection, ids: Sequence[int], state: str) -> None:
    for chunk in chunks(ids):
        connection.execute(update(units).where(units.c.id.in_(chunk)).values(state=state))


def begin_units(change: Change, source_id: int, new: Sequence[Unit]) -> range:
    ids = corpora.allocate_ids(change, len(new))
    rows = [
        (id, change.corpus_id, source_id, u.key, u.stamp, READING) for id, u in zip(ids, new, strict=True)
    ]
    insert_rows(change.connection, units, rows)
    return ids


def finish_units(change: Change, ids: Sequence[int]) -> None:
    _set_state(change.connection, ids, CURRENT)


def add_entries(
    change: Change, run_id: int, unit_ids: Sequence[int], pack: PackFacts, entries: Sequence[Imported]
) -> None:
    """Make documents of one pack's entries."""
    connection = change.connection
    all_tracks = tracks.tracks_of(connection, change.corpus_id)
    track = all_tracks[IMPORT]
    query = select(documents).where(documents.c.corpus_id == change.corpus_id)
    found = select_in(connection, query, documents.c.entry, [entry.entry for entry in entries])
    before = {row.entry: _Holder(*row) for row in found}
    known_units = _units(connection, [*unit_ids, *{row.unit_id for row in before.values() if row.unit_id}])
    new_ids = iter(corpora.allocate_ids(change, len(entries) - len(before)))

    holders = dict(before)
    winners: dict[int, Imported] = {}
    losers: set[tuple[int, int]] = set()
    clashes: set[int] = set()
    for entry in entries:
        unit_id, holder = unit_ids[entry.unit], holders.get(entry.entry)
        if holder and holder.unit_id and known_units[holder.unit_id].state != RETIRED:
            wins = _outranks(entry.newness, known_units[unit_id], holder.newness, known_units[holder.unit_id])
            losers.add((holder.id, holder.unit_id if wins else unit_id))
            if not (entry.newness and holder.newness and entry.newness != holder.newness):
                clashes.add(holder.id)
            if not wins:
                continue
        id = holder.id if holder else next(new_ids)
        holders[entry.entry] = _Holder(id, change.corpus_id, entry.entry, unit_id, entry.newness)
        winners[id] = entry

    delete_rows(connection, documents, [(row.id,) for row in before.values()])
    insert_rows(connection, documents, list(holders.values()))
    corpora.count_documents(change, len(holders) - sum(row.unit_id is not None for row in before.values()))
    delete_rows(connection, copies, list(losers))
    insert_rows(connection, copies, list(losers))
    commits.add_pack(change, track, run_id, pack)

    rows = results.fetch(connection, track.id, [row.id for row in before.values()])
    made = {id: commits.result_of(track, id, e.record, pack.id, run_id, None) for id, e in winners.items()}
    for id in clashes:
        made[id] = _with_clash(made.get(id) or rows[id])
    _replace_results(change, track, run_id, rows, made)
    for entry in entries:
        if entry.partial:
            _keep_unread(change, unit_ids[entry.unit], known_units[unit_ids[entry.unit]])


def _units(connection: Connection, ids: Sequence[int]) -> dict[int, _UnitRow]:
    query = select(units.c.id, units.c.source_id, units.c.path, units.c.state)
    return {row[0]: _UnitRow(*row[1:]) for row in select_in(connection, query, units.c.id, ids)}


def _outranks(newness: str, unit: _UnitRow, held_newness: str, held_unit: _UnitRow) -> bool:
    """The newer copy wins, else the earlier unit: the same one, in whichever order they are read."""
    return newness > held_newness if newness != held_newness else unit[:2] < held_unit[:2]


def _with_clash(row: Result) -> Result:
    status = Status.WARNING.value if row.status == Status.OK else row.status
    messages = [*(message for message in row.message_counts if message[:3] != CLASH), (*CLASH, 1)]
    return row._replace(state=str(status), status=status, messages=msgspec.json.encode(messages).decode())


def _replace_results(
    change: Change, track: Track, run_id: int, rows: dict[int, Result], made: dict[int, Result]
) -> None:
    arrived: list[Replacement] = [(None, row) for id, row in made.items() if id not in rows]
    # A document that was read again and is as it was stays the work of the run that first read it.
    again = [
        (old, made[id]._replace(run_id=old.run_id) if _gist(old) == _gist(made[id]) else made[id])
        for id, old in rows.items()
        if id in made
    ]
    results.write(change, track, [*arrived, *again])
    differing = [old for old, new in again if _gist(old) != _gist(new)]
    results.remember(change, differing, run_id)
    all_tracks = tracks.tracks_of(change.connection, change.corpus_id)
    readers = [name for name, other in all_tracks.items() if IMPORT in other.prerequisites]
    # A document that returns needs rows again where a track counts on every id below it having one.
    filled = max(other.filled for other in all_tracks.values())
    returned = [id for id in made if id <= filled and id not in rows]
    queueing.queue(change, readers, [row.document_id for row in differing] + returned)
    commits.announce(change, track, [*arrived, *(pair for pair in again if _news(pair[0]) != _news(pair[1]))])


def _gist(row: Result) -> tuple[object, ...]:
    return row.digest, row.status


def _news(row: Result) -> tuple[object, ...]:
    return *_gist(row), row.properties


def _keep_unread(change: Change, unit_id: int, unit: _UnitRow) -> None:
    """A damaged archive says nothing about the entries that could not be reached, so they stay."""
    earlier = _retired(change.corpus_id).where(units.c.source_id == unit.source_id, units.c.path == unit.path)
    change.connection.execute(
        update(documents).where(documents.c.unit_id.in_(earlier)).values(unit_id=unit_id)
    )


def _orphaned(corpus_id: int, source_ids: Sequence[int]) -> ColumnElement[bool]:
    return documents.c.unit_id.in_(_retired(corpus_id).where(units.c.source_id.in_(source_ids)))


def count_gone(connection: Connection, corpus_id: int, source_ids: Sequence[int]) -> int:
    """How many documents have left these sources, given that all their units have been read."""
    query = select(func.count()).select_from(documents).where(_orphaned(corpus_id, source_ids))
    return connection.execute(query).scalar_one()


def remove_gone(change: Change, run_id: int, source_ids: Sequence[int]) -> None:
    query = select(documents.c.id).where(_orphaned(change.corpus_id, source_ids)).limit(results.PAGE)
    while ids := list(change.connection.scalars(query)):
        remove_documents(change, run_id, ids)


def remove_documents(change: Change, run_id: int, ids: Sequence[int]) -> None:
    """Leave tombstones. The results go into the history."""
    connection = change.connection
    for track in tracks.tracks_of(connection, change.corpus_id).values():
        rows = list(results.fetch(connection, track.id, ids).values())
        removals: list[Replacement] = [(row, None) for row in rows]
        results.write(change, track, removals)
        results.remember(change, rows, run_id)
        commits.announce(change, track, removals)
    connection.execute(update(documents).where(documents.c.id.in_(ids)).values(unit_id=None))
    corpora.count_documents(change, -len(ids))


def forget_retired(change: Change) -> None:
    unused = ~exists().where(documents.c.unit_id == units.c.id)
    change.connection.execute(
        delete(units).where(units.c.corpus_id == change.corpus_id, units.c.state == RETIRED, unused)
    )


def purged_ids(connection: Connection, corpus_id: int) -> set[int]:
    return set(connection.scalars(select(purged.c.digest).where(purged.c.corpus_id == corpus_id)))


def is_purged(connection: Connection, corpus_id: int, entry: str) -> bool:
    return digest_of(entry) in purged_ids(connection, corpus_id)


def copies_of(connection: Connection, document_id: int) -> tuple[str, list[str]]:
    """The unit that the document came from, and the units whose entries with its id were left out."""
    held = select(documents.c.unit_id).where(documents.c.id == document_id)
    left_out = select(copies.c.unit_id).where(copies.c.document_id == document_id)
    paths = select(units.c.path).order_by(units.c.id)
    return (
        connection.scalar(paths.where(units.c.id.in_(held))) or "",
        list(connection.scalars(paths.where(units.c.id.in_(left_out)))),
    )
