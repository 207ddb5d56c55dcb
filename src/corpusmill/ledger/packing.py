"""Which rows of which packs the ledger still names."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from sqlalchemy import Connection, Subquery, bindparam, delete, func, insert, select, union, update

from corpusmill.ledger.bulk import chunks
from corpusmill.ledger.database import Change
from corpusmill.ledger.schema.core import history, packs, results


def _used(track_id: int) -> Subquery:
    return union(
        *(
            select(table.c.pack, table.c.place, table.c.document_id).where(
                table.c.track_id == track_id, table.c.pack.is_not(None)
            )
            for table in (results, history)
        )
    ).subquery()


def usage(connection: Connection, track_id: int) -> dict[int, tuple[int, int]]:
    """For each pack of the track: how many of its rows are in use, and how many it has."""
    used = _used(track_id)
    counts = Counter(dict(connection.execute(select(used.c.pack, func.count()).group_by(used.c.pack)).all()))
    rows = connection.execute(select(packs.c.id, packs.c.documents).where(packs.c.track_id == track_id))
    return {id: (counts[id], documents) for id, documents in rows}


def places_in(connection: Connection, track_id: int, wanted: Collection[int]) -> dict[int, dict[int, int]]:
    """For each of these packs, the document at each place that is in use."""
    used = _used(track_id)
    found: dict[int, dict[int, int]] = defaultdict(dict)
    for chunk in chunks(list(wanted)):
        for pack, place, document in connection.execute(select(used).where(used.c.pack.in_(chunk))):
            found[pack][place] = document
    return found


def repoint(change: Change, old: int, new: int, size: int, moves: Mapping[int, tuple[int, int]]) -> None:
    """Put a compacted pack in an old one's place. `moves` has each old place's document and new place."""
    connection = change.connection
    facts = connection.execute(select(packs).where(packs.c.id == old)).one()._asdict()
    # A document's share of these times is the pack's, divided by its documents.
    for name in ("decode_seconds", "deserialize_seconds"):
        facts[name] *= len(moves) / facts["documents"]
    connection.execute(insert(packs), {**facts, "id": new, "documents": len(moves), "size": size})
    rows = [{"document": document, "was": was, "now": now} for was, (document, now) in moves.items()]
    for table in (results, history):
        connection.execute(
            update(table)
            .where(table.c.track_id == facts["track_id"], table.c.document_id == bindparam("document"))
            .where(table.c.pack == old, table.c.place == bindparam("was"))
            .values(pack=new, place=bindparam("now")),
            rows,
        )
    forget(change, [old])


def forget(change: Change, ids: Collection[int]) -> None:
    for chunk in chunks(list(ids)):
        change.connection.execute(delete(packs).where(packs.c.id.in_(chunk)))


def named_packs(connection: Connection, track_ids: Collection[int]) -> set[int]:
    return set(connection.scalars(select(packs.c.id).where(packs.c.track_id.in_(track_ids))))


def drop_history(change: Change, track_id: int, *, packs_among: Collection[int] | None = None) -> int:
    """All of the track's, or what lies in these packs. Returns how many results that were."""
    rows = delete(history).where(history.c.track_id == track_id)
    if packs_among is None:
        return change.connection.execute(rows).rowcount
    return sum(
        change.connection.execute(rows.where(history.c.pack.in_(c))).rowcount
        for c in chunks(list(packs_among))
    )
