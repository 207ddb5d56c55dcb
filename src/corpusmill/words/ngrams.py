"""Count runs of words."""

from collections.abc import Iterable
from itertools import chain
from unicodedata import normalize

from corpusmill.resources.parts import Ngrams


def fold(text: str) -> str:
    """One spelling for a word, whatever its case, accent encoding, apostrophe and soft hyphens."""
    return normalize("NFC", text.lower()).replace("\u00ad", "").replace("’", "'")


def count_ngrams(phrases: Iterable[list[str]], longest: int) -> Ngrams:
    """How often each run of up to `longest` words occurs. A space joins its words."""
    grams: list[Iterable[str]] = []
    for phrase in fold("\n".join(map(" ".join, phrases))).splitlines():
        words = phrase.split(" ")
        grams.append(words)
        shifted = [words]
        for shift in range(1, min(longest, len(words))):
            shifted.append(words[shift:])
            grams.append(map(" ".join, zip(*shifted, strict=False)))
    return Ngrams(chain.from_iterable(grams))
