"""Bytes to text."""


def decode(data: bytes, declared: str | None = None) -> str:
    """Text as people save it: by its byte-order mark, else UTF-8, `declared` or Windows-1252."""
    from bs4.dammit import UnicodeDammit

    encodings = ["utf-8", *([declared] if declared else []), "windows-1252", "latin-1"]
    return UnicodeDammit(data, user_encodings=encodings).unicode_markup or ""
