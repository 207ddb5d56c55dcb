"""What the functions that record people's edits share."""

import getpass
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from corpusmill.enrichment.choosing import MAX_NAME_LENGTH, as_list, is_empty, is_name
from corpusmill.enrichment.rules import Rules
from corpusmill.errors import UsageError
from corpusmill.ledger import corpora
from corpusmill.ledger.database import open_ledger
from corpusmill.ledger.documents import document_id
from corpusmill.ledger.edits import Edit
from corpusmill.ledger.settling import Settler

MAX_VALUE_BYTES = 1_000_000
MAX_PAGE = 1000
_TERMS_SHOWN = 30


@contextmanager
def editing(corpus: str, entry: str) -> Iterator[tuple[Settler, int]]:
    """A transaction, and the document's id. It needs no lock, so people can work while a run does."""
    ledger = open_ledger()
    with ledger.reading() as connection:
        found = corpora.get(connection, corpus)
    with ledger.changing(found.id) as change:
        yield Settler(change), document_id(change.connection, found, entry)


def author_or_user(author: str | None) -> str:
    try:
        return checked_name(author or getpass.getuser(), "an author")
    except (KeyError, OSError):  # A container may run under a number that has no name.
        return "unknown"


def checked_name(name: str, role: str = "a property") -> str:
    if not is_name(name.strip()):
        raise UsageError(
            f"{name[:300]!r} cannot name {role}. Use 1 to {MAX_NAME_LENGTH} printable characters."
        )
    return name.strip()


def checked_limit(limit: int) -> int:
    if not 1 <= limit <= MAX_PAGE:
        raise UsageError(f"A page has 1 to {MAX_PAGE:,} rows.")
    return limit


def checked_json(value: Any) -> Any:
    try:
        encoded = msgspec.json.encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"A value must be one that JSON can hold: {error}") from None
    if len(encoded) > MAX_VALUE_BYTES:
        raise UsageError(f"A value has at most {MAX_VALUE_BYTES:,} bytes.")
    return msgspec.json.decode(encoded)


def checked_value(rules: Rules, name: str, value: Any) -> Any:
    """In the shape and the spelling that the settings give the property. None for an empty one."""
    value = checked_json(value)
    if is_empty(value):
        return None
    values = as_list(value)
    if (terms := rules.vocabulary(name)) is not None:
        if unknown := [item for item in values if rules.term(name, str(item)) is None]:
            listed = ", ".join(terms[:_TERMS_SHOWN]) + (", ..." if len(terms) > _TERMS_SHOWN else "")
            raise UsageError(f"{unknown[0]!r} is not in the vocabulary of {name}: {listed}")
        values = list(dict.fromkeys(rules.term(name, str(item)) for item in values))
    if rules.is_many(name, value):
        return values
    if len(values) > 1:
        raise UsageError(f"The settings give {name} one value, not {len(values)}.")
    return values[0]


def described(edit: Edit, entry: str) -> dict[str, Any]:
    return {
        "entry": entry,
        "property": edit.name,
        "time": edit.time,
        "action": edit.action,
        "by_person": edit.by_person,
        "author": edit.author,
        "confidence": edit.confidence,
        "old": edit.old_value,
        "new": edit.new_value,
        "undoable": edit.reversal is not None,
    }
