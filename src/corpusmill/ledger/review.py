"""Write proposals, and read them as the review queue."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, select

from corpusmill.enrichment.choosing import Proposal
from corpusmill.ledger.bulk import delete_rows, insert_rows
from corpusmill.ledger.database import Change
from corpusmill.ledger.schema.properties import proposal_counts, proposals


class Revision(NamedTuple):
    document_id: int
    name: str
    old: Proposal | None
    new: Proposal | None


Position = tuple[float, int, str]
"""A place in the queue: confidence, document and property."""


def write(change: Change, revisions: Sequence[Revision]) -> None:
    """Each old proposal must have been read in this same transaction."""
    if not revisions:
        return
    connection, corpus_id = change.connection, change.corpus_id
    delete_rows(connection, proposals, [(id, name) for id, name, old, _ in revisions if old])
    rows = [
        (id, name, corpus_id, new.state, msgspec.json.encode(new.value).decode(), new.model, new.confidence)
        for id, name, _, new in revisions
        if new
    ]
    insert_rows(connection, proposals, rows)
    differences = Counter((name, new.model, new.state) for _, name, _, new in revisions if new)
    differences.subtract((name, old.model, old.state) for _, name, old, _ in revisions if old)
    before = counts(connection, corpus_id)
    after = {key: before.get(key, 0) + difference for key, difference in differences.items()}
    delete_rows(connection, proposal_counts, [(corpus_id, *key) for key in after])
    insert_rows(connection, proposal_counts, [(corpus_id, *key, n) for key, n in after.items() if n])


def counts(connection: Connection, corpus_id: int) -> dict[tuple[str, str, str], int]:
    """By property, model and state."""
    rows = connection.execute(select(proposal_counts).where(proposal_counts.c.corpus_id == corpus_id))
    return {(row.name, row.model, row.state): row.documents for row in rows}


def page(
    connection: Connection,
    corpus_id: int,
    *,
    name: str | None,
    model: str | None,
    after: Position | None,
    limit: int,
) -> list[tuple[int, str, Proposal]]:
    """Document, property and proposal, the least certain first."""
    c = proposals.c
    query = select(c.document_id, c.name, *c[Proposal._fields]).where(c.corpus_id == corpus_id)
    query = query if name is None else query.where(c.name == name)
    query = query if model is None else query.where(c.model == model)
    ranges = [query.order_by(c.confidence, c.document_id, c.name)]
    if after:
        # As two ranges, which every database reads by its index however many confidences are equal.
        confidence, id, last = after
        ties = (c.confidence == confidence, c.document_id >= id, (c.document_id > id) | (c.name > last))
        ranges = [
            query.where(*ties).order_by(c.document_id, c.name),
            ranges[0].where(c.confidence > confidence),
        ]
    rows = [row for part in ranges for row in connection.execute(part.limit(limit))]
    return [(id, found, Proposal(*proposal)) for id, found, *proposal in rows[:limit]]
