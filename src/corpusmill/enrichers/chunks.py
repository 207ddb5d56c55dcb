"""Long text in pieces that a provider takes, and the pieces' labels put together again."""

import re
from collections.abc import Iterable, Iterator

from corpusmill.document import Document
from corpusmill.enrichers.findings import Finding, Tag
from corpusmill.errors import Skip

# From the best place for a cut to the worst. Each pattern matches up to the last such place.
_BOUNDARIES = [
    re.compile(f"(?s:.*)(?:{boundary})") for boundary in (r"\n[ \t\r]*\n", r"[.!?]\s|[。！？]", r"\s")
]


def text_of(doc: Document) -> str:
    if not doc.text.strip():
        raise Skip("content", "empty", f"{doc.id} has no text")
    return doc.text


def chunks(text: str, max_bytes: int) -> Iterator[str]:
    """Pieces of at most `max_bytes` in UTF-8, which add up to the text."""
    start = 0
    while start < len(text):
        piece = text[start : start + max_bytes].encode()[:max_bytes].decode(errors="ignore") or text[start]
        if start + len(piece) < len(text):
            cuts = (boundary.match(piece, len(piece) // 2) for boundary in _BOUNDARIES)
            piece = piece[: next((cut.end() for cut in cuts if cut), len(piece))]
        yield piece
        start += len(piece)


def best_of(items: Iterable[Finding]) -> list[Finding]:
    """Each finding once, with its highest confidence, the most confident first."""
    best: dict[object, Finding] = {}
    for item in sorted(items, key=lambda item: -item.confidence):
        place = (item.kind, item.box, item.start, item.page) if isinstance(item, Tag) else None
        best.setdefault((item.label, getattr(item, "property", None), place), item)
    return list(best.values())
