"""Which of a corpus's documents an export is about."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec


class Selection(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A document must meet every condition that is given."""

    status: tuple[str, ...] = ()
    """By default `ok` and `warning` or, with a message, whichever the documents behind it have."""
    message: str = ""
    """`SEVERITY:CATEGORY:WHAT`, as far as is wanted."""
    where: dict[str, Any] = {}
    search: str = ""
    entries: tuple[str, ...] = ()


def selection_of(
    status: Sequence[str],
    message: str | None,
    where: Mapping[str, Any] | None,
    search: str | None,
    entries: Sequence[str],
) -> Selection:
    return Selection(
        status=as_tuple(status),
        message=message or "",
        where=dict(where or {}),
        search=search or "",
        entries=as_tuple(entries),
    )


def as_tuple(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
