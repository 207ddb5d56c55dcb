"""What people do to properties: set, clear, accept, reject and undo."""

import time
from collections.abc import Sequence
from typing import Any

import msgspec

from corpusmill.enrichment.choosing import CONFIRMED, PERSON, SUGGESTED, Decision, Proposal, as_list
from corpusmill.enrichment.rules import folded
from corpusmill.ledger import changes, edits, labelled, properties
from corpusmill.ledger.bulk import delete_rows, insert_rows
from corpusmill.ledger.edits import Edit
from corpusmill.ledger.schema.properties import decisions
from corpusmill.ledger.settling import Settler


class _Reversal(msgspec.Struct):
    earlier: Decision
    rejected: list[str]
    """What the edit added to the rejected labels."""


def give(settler: Settler, id: int, name: str, value: Any, author: str, *, confirmed: bool = False) -> Edit:
    """None clears the property."""
    earlier = _current(settler, id, name)
    decision = Decision(CONFIRMED if confirmed else PERSON, value, earlier.rejected, author, time.time())
    action = "accept" if confirmed else "clear" if value is None else "set"
    return _decide(settler, id, name, decision, action, author, _Reversal(earlier, []))


def reject(
    settler: Settler, id: int, name: str, labels: Sequence[str], author: str, *, undoing: bool = False
) -> Edit:
    earlier = _current(settler, id, name)
    known = {folded(label) for label in earlier.rejected}
    added = [label for label in dict.fromkeys(labels) if folded(label) not in known]
    decision = msgspec.structs.replace(earlier, rejected=(*earlier.rejected, *added))
    if undoing:
        return _decide(settler, id, name, decision, edits.UNDO, author, None)
    return _decide(settler, id, name, decision, "reject", author, _Reversal(earlier, added))


def undo(settler: Settler, id: int, name: str | None, author: str) -> Edit | None:
    """Take back the last change that still stands. A model's value is rejected, or it would return."""
    connection = settler.change.connection
    proposed = properties.proposals_of(connection, [id]).get(id, {})
    applied = {n: p for n, p in proposed.items() if p.state != SUGGESTED and name in (None, n)}
    standing = (
        edit
        for edit in edits.of_document(connection, id, name)
        if edit.reversal
        or (not edit.by_person and edit.name in applied and _brought(edit, applied[edit.name]))
    )
    last = next(standing, None)
    if last and last.reversal:
        reversal = msgspec.convert(last.reversal, _Reversal)
        rejected = [
            label for label in _current(settler, id, last.name).rejected if label not in reversal.rejected
        ]
        edits.mark_undone(settler.change, last)
        decision = msgspec.structs.replace(reversal.earlier, rejected=tuple(rejected))
        return _decide(settler, id, last.name, decision, edits.UNDO, author, None)
    name = last.name if last else next(iter(applied), None)
    if name is None:
        return None
    return reject(settler, id, name, as_list(applied[name].value), author, undoing=True)


def _brought(edit: Edit, proposal: Proposal) -> bool:
    return (edit.action, edit.new_value, edit.author) == proposal[:3]


def _current(settler: Settler, id: int, name: str) -> Decision:
    return properties.decisions_of(settler.change.connection, [id]).get(id, {}).get(name, Decision())


def _decide(
    settler: Settler,
    id: int,
    name: str,
    decision: Decision,
    action: str,
    author: str,
    reversal: _Reversal | None,
) -> Edit:
    change = settler.change
    connection, corpus_id = change.connection, change.corpus_id
    old = properties.values(connection, corpus_id, [id])[id].get(name)
    delete_rows(connection, decisions, [(id, name)])
    if decision.origin or decision.rejected:
        insert_rows(connection, decisions, [(id, name, msgspec.json.encode(decision).decode())])
    settler.settle([id], edited=name)
    new = properties.values(connection, corpus_id, [id])[id].get(name)
    edit = Edit(
        corpus_id,
        id,
        name,
        time.time(),
        action,
        True,
        author,
        None,
        old and old.value,
        new and new.value,
        reversal,
    )
    edits.add(change, [edit])
    changes.record(change, changes.PROPERTIES, [id])
    changes.record(change, labelled.LABELS, [id])
    # A new origin counts too: a model in training sees a value only once a person stands behind it.
    if old != new:
        settler.pass_on({name: [id]})
    return edit
