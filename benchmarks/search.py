"""A search for the 20 best hits with their snippets, beside a scan that only counts the matches.

The documents are made up: 150 words each, of a vocabulary with a long tail.

Usage: search.py [DOCUMENTS]
"""

import random
import sys
import time
import timeit
from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path

import msgspec
from measuring import scratch, show

import corpusmill
from corpusmill.api.search import search

CORPUS = "corpus"
VOCABULARY = 50_000
WORDS_EACH = 150


def word(rank: int) -> str:
    """No word is part of another, and none has an ending that a stemmer would cut."""
    return f"w{rank}x"


QUERIES = {
    "a rare word": [word(20_000)],
    "a common word": [word(30)],
    "two words": [word(100), word(300)],
    "a phrase": [f"{word(5)} {word(20)}"],
}


def write(source: Path, documents: int) -> None:
    generator, words = random.Random(0), [word(rank) for rank in range(1, VOCABULARY)]
    weights = list(accumulate(1 / rank for rank in range(1, VOCABULARY)))
    with source.open("wb") as file:
        for number in range(documents):
            text = " ".join(generator.choices(words, cum_weights=weights, k=WORDS_EACH))
            file.write(msgspec.json.encode({"id": f"doc{number}", "text": text}) + b"\n")


def scan(source: Path, parts: Sequence[str]) -> int:
    """The cheapest scan that ignores letter case. It does not even parse the lines."""
    first, *others = (part.encode() for part in parts)
    with source.open("rb") as file:
        return sum(
            1 for line in map(bytes.lower, file) if first in line and all(part in line for part in others)
        )


def main(documents: int) -> None:
    with scratch() as folder:
        source = folder / f"{CORPUS}.jsonl"
        write(source, documents)
        corpusmill.import_source(source)
        start = time.process_time()
        search(CORPUS)
        print(f"indexing: {documents / (time.process_time() - start):,.0f} documents a CPU second")
        for name, parts in QUERIES.items():
            searching = partial(search, CORPUS, " ".join(f'"{part}"' for part in parts))
            assert searching()["total"] == scan(source, parts)
            ours = min(timeit.repeat(searching, number=1, repeat=10))
            theirs = min(timeit.repeat(partial(scan, source, parts), number=1, repeat=3))
            show(name, f"{ours * 1000:.1f} ms", f"a scan {theirs * 1000:.0f} ms", theirs / ours, "10 or more")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
