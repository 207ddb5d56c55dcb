"""Read a session's new and changed units on the cluster."""

import time
from collections.abc import Iterator, Sequence
from functools import partial

import msgspec

from corpusmill.flows.pump import Pump, Step
from corpusmill.flows.session import Session
from corpusmill.ledger import imports
from corpusmill.model import IMPORT
from corpusmill.sources.model import Unit
from corpusmill.tasks.importing import take_listing
from corpusmill.tasks.partition import import_partition
from corpusmill.work import ImportOrder, ImportSummary

_MOST_BYTES = 32 << 20
_MOST_UNITS = 2000
# Less than this is read sooner than another process starts.
_FEWEST_BYTES = 4 << 20
_OPENING_BYTES = 10_000


def import_sources(session: Session, pump: Pump) -> None:
    session.expect(IMPORT, sum(len(found.unread) for found in session.surveys))
    pump.run(_submit(session, pump.slots))
    session.stop_if_failed()
    session.remove_gone()


def _submit(session: Session, slots: int) -> Iterator[list[Step]]:
    number = 0
    with session.ledger.reading() as connection:
        purged = imports.purged_ids(connection, session.corpus.id)
    for found in session.surveys:
        source = found.source
        for units in _partitions(found.unread, slots):
            if session.failures:
                return
            number += 1
            order = ImportOrder(
                source.id,
                source.url,
                source.filters,
                units,
                session.folder,
                session.token,
                time.time(),
                purged,
            )
            task = import_partition.with_options(task_run_name=f"import {number}")
            yield [Step(IMPORT, task.submit(msgspec.msgpack.encode(order)), partial(_commit, session, order))]


def _partitions(units: Sequence[Unit], slots: int) -> Iterator[list[Unit]]:
    total = sum(unit.size + _OPENING_BYTES for unit in units)
    limit = min(_MOST_BYTES, max(_FEWEST_BYTES, total // (2 * slots)))
    partition, size = [], 0
    for unit in units:
        partition.append(unit)
        size += unit.size + _OPENING_BYTES
        if size >= limit or len(partition) >= _MOST_UNITS:
            yield partition
            partition, size = [], 0
    if partition:
        yield partition


def _commit(session: Session, order: ImportOrder, result: bytes) -> None:
    summary = msgspec.msgpack.decode(result, type=ImportSummary)
    run_id, ledger, corpus_id = session.run_id, session.ledger, session.corpus.id
    with ledger.changing(corpus_id) as change:
        unit_ids = imports.begin_units(change, order.source_id, order.units)
    for pack in summary.packs:
        listing = take_listing(order.folder, pack.id)
        with ledger.changing(corpus_id) as change:
            imports.add_entries(change, run_id, unit_ids, pack, listing)
    with ledger.changing(corpus_id) as change:
        imports.finish_units(change, [unit_ids[place] for place in summary.read])
    session.advance(IMPORT, len(summary.read))
    if summary.failure:
        session.fail(IMPORT, summary.failure)
