"""Set the ledger right again, or erase a document from it."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import delete, func, insert, select, update

from corpusmill.ledger import corpora, counters, imports, queueing, results, schema
from corpusmill.ledger.counters import Path
from corpusmill.ledger.database import Change, Ledger
from corpusmill.ledger.schema import core
from corpusmill.ledger.schema.runs import events
from corpusmill.ledger.tracks import Track
from corpusmill.model import IMPORT, digest_of
from corpusmill.sources.purging import discreet_key


def recount(change: Change, track: Track) -> bool:
    """Count the track's results afresh. Returns whether its counters were wrong, and are now rebuilt."""
    connection = change.connection
    documents: Counter[Path] = Counter()
    messages: Counter[Path] = Counter()
    for rows in results.scan(connection, track.id):
        _, more_documents, more_messages = counters.tally(results.shown(rows))
        documents.update(more_documents)
        messages.update(more_messages)
    right = {
        counters.counter_id(track.id, path): (documents[path], messages[path])
        for path in documents | messages
    }
    mine = core.counters.c.track_id == track.id
    stored = {
        row.id: (row.documents, row.messages) for row in connection.execute(select(core.counters).where(mine))
    }
    mentioned = core.mentions.c.counter_id.in_(select(core.counters.c.id).where(mine))
    mentions = connection.scalar(select(func.count()).select_from(core.mentions).where(mentioned))
    if stored == right and mentions == sum(
        count for path, count in documents.items() if counters.is_mentioned(path)
    ):
        return False
    for id in stored.keys() | right.keys():
        connection.execute(delete(core.mentions).where(core.mentions.c.counter_id == id))
    connection.execute(delete(core.counters).where(mine))
    for rows in results.scan(connection, track.id):
        counters.adjust(connection, track.id, [], results.shown(rows))
    return True


def recount_documents(change: Change) -> bool:
    table = core.documents
    present = (table.c.id.between(*corpora.id_range(change.corpus_id)), table.c.unit_id.is_not(None))
    right = change.connection.execute(select(func.count()).select_from(table).where(*present)).scalar_one()
    difference = right - corpora.by_id(change.connection, change.corpus_id).documents
    corpora.count_documents(change, difference)
    return difference != 0


def queue_lost(change: Change, track: Track, ids: Sequence[int]) -> None:
    """Have outputs that can no longer be read made again. Dependents stand if they come out the same."""
    if track.service == IMPORT:
        imports.read_again(change, ids)
        return
    rows = results.fetch(change.connection, track.id, ids).values()
    results.write(change, track, [(row, row._replace(code=None, pack=None)) for row in rows])
    queueing.queue(change, [track.service], ids)


def erase(change: Change, document_id: int, entry: str) -> None:
    """Delete every row about a removed document, and bar its entry id from later imports."""
    connection = change.connection
    for table in schema.whole().tables.values():
        if "document_id" in table.c:
            connection.execute(delete(table).where(table.c.document_id == document_id))
    connection.execute(delete(core.documents).where(core.documents.c.id == document_id))
    about_it = events.c.message.startswith(f"{entry}: ", autoescape=True)
    connection.execute(delete(events).where(events.c.corpus_id == change.corpus_id, about_it))
    connection.execute(insert(core.purged).values(corpus_id=change.corpus_id, digest=digest_of(entry)))
    units = core.units
    named = units.c.corpus_id == change.corpus_id, units.c.path.startswith(entry, autoescape=True)
    for id, key in connection.execute(select(units.c.id, units.c.path).where(*named)).all():
        connection.execute(
            update(units).where(units.c.id == id).values(path=discreet_key(key, {digest_of(entry)}))
        )


def scrub(ledger: Ledger) -> None:
    """Deleted rows linger in SQLite's free pages and its log. A database server has its own means."""
    if ledger.engine.name == "sqlite":
        with ledger.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
