"""Bytes to text."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bs4.dammit import UnicodeDammit


@cache
def _decoder() -> "type[UnicodeDammit]":
    """Imported on first use, since most commands read no text."""
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit


def decode(data: bytes, declared: str | None = None) -> str:
    """Text as people save it: by its byte-order mark, else UTF-8, `declared` or Windows-1252."""
    encodings = ["utf-8", *([declared] if declared else []), "windows-1252", "latin-1"]
    return (_decoder()(data, user_encodings=encodings).unicode_markup or "") if data else ""
