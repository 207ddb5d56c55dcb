"""Count runs of words."""

from unicodedata import normalize

from corpusmill.resources.parts import Ngrams


def fold(text: str) -> str:
    """One spelling for a word, whatever its case, accent encoding, apostrophe and soft hyphens."""
    return normalize("NFC", text.lower()).replace("\u00ad", "").replace("’", "'")


def count_ngrams(phrases: str, longest: int) -> Ngrams:
    """How often each run of up to `longest` words occurs within a line. A space joins its words."""
    # An empty word stands between two lines, and spoils every run that would cross there.
    words = fold(phrases).replace("\n", "  ").split(" ")
    counts = Ngrams(filter(None, words))
    for length in range(2, longest + 1):
        runs = zip(*(words[shift:] for shift in range(length)), strict=False)
        counts.update(map(" ".join, filter(all, runs)))
    return counts
