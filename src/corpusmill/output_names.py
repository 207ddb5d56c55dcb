"""File names for outputs: `ENTRY.EXT`, always inside the destination and never two the same."""

import re

from corpusmill.format_names import extension
from corpusmill.model import digest

_LONGEST_PART_BYTES = 200
_UNSAFE = re.compile(r"[\x00-\x1f\\]")


class OutputNames:
    """Hands out the names of one export."""

    def __init__(self) -> None:
        # Digests, since an export can have millions. Letter case is ignored, as some file systems do.
        self._taken: set[int] = set()

    def of(self, entry: str, media_type: str) -> str:
        ending = f".{extension(media_type).lstrip('.')}"
        parts = [_safe(part) for part in entry.split("/")]
        stem = "/".join(parts)
        mark = f"~{digest(entry.encode()):016x}"[:9]
        name = stem + ending if stem == entry else stem + mark + ending
        attempt = 1
        while (key := digest(name.lower().encode())) in self._taken:
            attempt += 1
            name = f"{stem}~{attempt}{ending}"
        self._taken.add(key)
        return name


def _safe(part: str) -> str:
    part = _UNSAFE.sub("_", part).encode()[:_LONGEST_PART_BYTES].decode(errors="ignore")
    return "_" if part in ("", ".", "..") else part
