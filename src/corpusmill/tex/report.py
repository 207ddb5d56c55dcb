"""What went wrong in a document: messages, and the comparison of prose in with prose out."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from corpusmill.tex.tokens import Tokens

if TYPE_CHECKING:
    from corpusmill.tex.lexer import Source

MAX_PLACES_PER_KIND = 50
LONG_RUN = 24
_FOLLOWED = LONG_RUN + 12
"""Longer, so that a run is still known when its first spaces are gone."""
MAX_LOST_SHARE = 0.03
MIN_LOST_CHARACTERS = 100
PROSE = re.compile(r"(?:\b[^\W\d_]{2,30}[,.;]?\s+){4}|[\u3040-\u9fff]{8}")


@dataclass
class Message:
    severity: str
    category: str
    what: str
    details: str
    """Starts with `FILE:LINE`."""
    times: int = 1


class Runaway(Exception):
    """Expansion or nesting has passed its limit. The argument is the macro to blame."""


class ProseAudit:
    """Follows each long run of text from the file to the page.

    A run is known by its end, because reading an argument or a number only shortens its start.
    """

    def __init__(self) -> None:
        self.missing: dict[str, tuple[str, Source, int]] = {}
        self.written = 0

    def expect(self, tokens: Tokens, source: "Source", offset: int) -> None:
        for token in tokens:
            if len(token) > _FOLLOWED:
                self.missing[token[-LONG_RUN:]] = (token, source, offset)

    def excuse(self, tokens: Tokens) -> None:
        """The author did not mean these to be printed here."""
        for token in tokens:
            if len(token) > LONG_RUN:
                self.missing.pop(token[-LONG_RUN:], None)

    def loss(self) -> Message | None:
        lost = [entry for entry in self.missing.values() if PROSE.search(entry[0])]
        size = sum(len(text) for text, _, _ in lost)
        share = size / max(size + self.written, 1)
        if size < MIN_LOST_CHARACTERS or share <= MAX_LOST_SHARE:
            return None
        text, source, offset = lost[0]
        line = source.line(max(offset, source.text.find(text.lstrip(), offset)))
        start = " ".join(text.split())[:60]
        details = f'{source.name}:{line} {share:.0%} of the prose is not in the output, starting at "{start}"'
        return Message("error", "content", "prose_lost", details)
