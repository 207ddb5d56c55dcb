"""One type for each property across a whole export, so that all its files have the same columns."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from corpusmill.model import Properties

TEXT, INTEGER, NUMBER, FLAG, TEXTS, JSON = "text", "integer", "number", "flag", "texts", "json"
MAX_COLUMNS = 1000
OTHERS = "other_properties"
"""The column that holds, as JSON, the properties past `MAX_COLUMNS`."""

_SCALARS = {str: TEXT, float: NUMBER, bool: FLAG}
_WIDER = {frozenset((INTEGER, NUMBER)): NUMBER, frozenset((TEXT, TEXTS)): TEXTS}
_EXACT_INTEGERS = range(-(2**53), 2**53)


def survey(columns: dict[str, str], documents: Iterable[Properties]) -> None:
    """Add these documents' properties to the columns, and widen the kinds to hold their values."""
    for properties in documents:
        for name, value in properties.items():
            if value is not None and (kind := _kind(value)) != (known := columns.get(name)):
                if known:
                    columns[name] = _WIDER.get(frozenset((known, kind)), JSON)
                elif len(columns) < MAX_COLUMNS and name != OTHERS:
                    columns[name] = kind
                else:
                    columns[OTHERS] = JSON


def _kind(value: Any) -> str:
    if kind := _SCALARS.get(type(value)):
        return kind
    if type(value) is int:
        return INTEGER if value in _EXACT_INTEGERS else JSON
    return TEXTS if type(value) is list and all(type(item) is str for item in value) else JSON


def values_of(name: str, columns: Mapping[str, str], documents: Iterable[Properties]) -> list[Any]:
    """One column's cells, with None where a document lacks the property."""
    values: list[Any]
    if name == OTHERS:
        values = [
            {key: value for key, value in found.items() if key not in columns or key == OTHERS} or None
            for found in documents
        ]
    else:
        values = [found.get(name) for found in documents]
    if columns[name] == TEXTS:
        return [[value] if type(value) is str else value for value in values]
    if columns[name] == JSON:
        return [value if value is None else as_text(value) for value in values]
    return values


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
