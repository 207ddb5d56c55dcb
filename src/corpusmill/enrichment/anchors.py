"""Find a labelled span again in a text that may have changed."""

import re

import msgspec

CONTEXT = 48
_CONVINCING = 12
"""So many characters of context, spaces aside, tell one occurrence from the others."""


class Quote(msgspec.Struct, frozen=True):
    exact: str
    prefix: str = ""
    suffix: str = ""
    unique: bool = False
    """It stood only once in the text that was labelled."""


def quote_of(text: str, start: int, end: int) -> Quote:
    exact = text[start:end]
    unique = len(occurrences(text, exact)) == 1
    return Quote(exact, text[max(0, start - CONTEXT) : start], text[end : end + CONTEXT], unique)


def occurrences(text: str, exact: str) -> list[tuple[int, int]]:
    """However the words are spaced and the lines broken."""
    pattern = r"\s+".join(map(re.escape, exact.split()))
    return [match.span(1) for match in re.finditer(f"(?=({pattern}))", text)]


def locate(text: str, quote: Quote, start: int) -> tuple[int, int] | None:
    """Where the span now is, given where it was. None if it is gone, or could be one of several."""
    end = start + len(quote.exact)
    if text.startswith(quote.prefix + quote.exact + quote.suffix, start - len(quote.prefix)):
        return start, end
    found = occurrences(text, quote.exact)
    if quote.unique and len(found) == 1:
        return found[0]
    scores = {span: _agreement(text, quote, *span) for span in found}
    best = max(scores.values(), default=0)
    winners = [span for span, score in scores.items() if score == best]
    enough = min(_CONVINCING, len(_squeezed(quote.prefix + quote.suffix)))
    return winners[0] if len(winners) == 1 and best >= enough else None


def _agreement(text: str, quote: Quote, start: int, end: int) -> int:
    before, after = text[max(0, start - 2 * CONTEXT) : start], text[end : end + 2 * CONTEXT]
    return _shared_start(before[::-1], quote.prefix[::-1]) + _shared_start(after, quote.suffix)


def _shared_start(one: str, other: str) -> int:
    same = [a == b for a, b in zip(_squeezed(one), _squeezed(other), strict=False)]
    return [*same, False].index(False)


def _squeezed(text: str) -> str:
    return "".join(text.split())
