"""Text with stretches marked in it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise


def pieces(text: str, stretches: Iterable[tuple[int, int, str]]) -> Iterator[tuple[str, list[str]]]:
    """Cut the text wherever a stretch starts or ends. Each piece has the names of those that cover it."""
    starting, ending = defaultdict(list), defaultdict(list)
    for start, end, name in stretches:
        if start < min(end, len(text)):
            starting[start].append(name)
            ending[min(end, len(text))].append(name)
    covering: list[str] = []
    for start, end in pairwise(sorted({0, len(text), *starting, *ending})):
        for name in ending[start]:
            covering.remove(name)
        covering += starting[start]
        yield text[start:end], list(covering)
