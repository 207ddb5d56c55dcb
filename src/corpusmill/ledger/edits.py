"""The history of what models and people did to properties."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, select, update

from corpusmill.ledger.bulk import insert_rows
from corpusmill.ledger.database import Change
from corpusmill.ledger.schema.properties import edits

RESET, UNDO = "reset", "undo"


class Edit(NamedTuple):
    corpus_id: int
    document_id: int
    name: str
    time: float
    action: str
    """A model's `autofill`, `autocorrect`, `reset`; a person's `set`, `clear`, `accept`, `reject`, `undo`."""
    by_person: bool
    author: str
    """The person or the model."""
    confidence: float | None
    old_value: Any
    new_value: Any
    reversal: Any = None
    """What undoing a person's edit needs, until it has been undone."""
    id: int = 0


def add(change: Change, new: Sequence[Edit]) -> None:
    rows = [(*edit[:8], _json(edit.old_value), _json(edit.new_value), _json(edit.reversal)) for edit in new]
    insert_rows(change.connection, edits, rows)


def _json(value: object) -> str | None:
    return None if value is None else msgspec.json.encode(value).decode()


def mark_undone(change: Change, edit: Edit) -> None:
    change.connection.execute(update(edits).where(edits.c.id == edit.id).values(reversal=None))


def of_document(connection: Connection, id: int, name: str | None = None) -> list[Edit]:
    """Newest first."""
    query = select(edits).where(edits.c.document_id == id).order_by(edits.c.id.desc())
    return [edit for edit in map(Edit._make, connection.execute(query)) if name in (None, edit.name)]


def recent(
    connection: Connection, corpus_id: int, *, by_person: bool, before: int | None, limit: int
) -> list[Edit]:
    query = select(edits).where(edits.c.corpus_id == corpus_id, edits.c.by_person == by_person)
    query = query if before is None else query.where(edits.c.id < before)
    return [Edit(*row) for row in connection.execute(query.order_by(edits.c.id.desc()).limit(limit))]
