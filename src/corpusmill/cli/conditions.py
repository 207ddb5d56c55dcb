"""Conditions on properties, as they are typed."""

from collections.abc import Iterable
from typing import Any

from corpusmill.errors import UsageError


def parse_conditions(pairs: Iterable[str]) -> dict[str, Any]:
    """`NAME=VALUE`, `NAME=*` for any value, `NAME=` for none. A name given twice may have either value."""
    conditions: dict[str, Any] = {}
    for pair in pairs:
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not (name and equals):
            raise UsageError(f"Write a condition as NAME=VALUE, not {pair!r}.")
        earlier = conditions.get(name)
        alternatives = earlier if isinstance(earlier, list) else []
        conditions[name] = "*" if value == "*" else [*alternatives, value] if value else None
    return conditions
