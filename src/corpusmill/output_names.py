"""File names for outputs: `ENTRY.EXT`, always inside the destination and never two the same."""

import re
import unicodedata

from corpusmill.format_names import extension
from corpusmill.model import digest

_LONGEST_PART_BYTES = 200
_UNSAFE = re.compile(r"[\x00-\x1f\\]")
_PLAIN_PART = r"(?!\.\.?(?:/|\Z))[^\x00-\x1f\\/]{1,50}"
_PLAIN_PATH = re.compile(rf"{_PLAIN_PART}(?:/{_PLAIN_PART})*")


class OutputNames:
    """Hands out the names of one export. Only where letter case is ignored must it remember any."""

    def __init__(self, *, ignore_case: bool = True) -> None:
        self._taken: set[int] | None = set() if ignore_case else None

    def stem(self, entry: str) -> str:
        stem = safe_path(entry)
        if self._taken is not None:
            key = digest(unicodedata.normalize("NFC", stem).casefold().encode())
            if key in self._taken:
                return stem + _mark(entry)
            self._taken.add(key)
        return stem

    def of(self, entry: str, media_type: str) -> str:
        return self.stem(entry) + ending(media_type)


def ending(media_type: str) -> str:
    return extension(media_type) or ".bin"


def safe_path(path: str) -> str:
    """The path itself, unless it would leave the folder or no file system could hold it."""
    if _PLAIN_PATH.fullmatch(path):
        return path
    safe = "/".join(map(_safe_part, path.split("/")))
    return safe if safe == path else safe + _mark(path)


def _safe_part(part: str) -> str:
    part = _UNSAFE.sub("_", part).encode()[:_LONGEST_PART_BYTES].decode(errors="ignore")
    return "_" if part in ("", ".", "..") else part


def _mark(path: str) -> str:
    return f"~{digest(path.encode()):016x}"
