"""Near-duplicates, by MinHash over runs of words and locality-sensitive hashing."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

SHINGLE_WORDS = 5
HASHES = 128
_CHUNK = 4096

_MULTIPLIERS, _OFFSETS = (
    np.array([xxh3_64_intdigest(b"%s%d" % (name, number)) | 1 for number in range(HASHES)], np.uint64)[
        :, None
    ]
    for name in (b"multiplier", b"offset")
)


def signature(words: Sequence[str]) -> str:
    """The share of places in which two signatures agree estimates the texts' Jaccard similarity."""
    width = min(SHINGLE_WORDS, len(words))
    runs = map(" ".join, zip(*(words[shift:] for shift in range(width)), strict=False))
    shingles = np.fromiter(map(xxh3_64_intdigest, map(str.encode, runs)), np.uint64)
    minima = np.full(HASHES, np.iinfo(np.uint64).max, np.uint64)
    for start in range(0, len(shingles), _CHUNK):
        minima = np.minimum(minima, (shingles[start : start + _CHUNK] * _MULTIPLIERS + _OFFSETS).min(axis=1))
    # A minimum's highest bits are zero, so 16 from its middle are kept.
    return b64encode((minima >> 16).astype("<u2").tobytes()).decode()


def groups(rows: Iterable[Mapping[str, Any]], threshold: float) -> list[dict[str, Any]]:
    """The sets of entries that chains of similar pairs connect, each with its weakest needed link."""
    entries, packed = [], bytearray()
    for row in rows:
        entries.append(row["entry"])
        packed += b64decode(row["signature"])
    links = dict(_similar_pairs(np.frombuffer(packed, "<u2").reshape(-1, HASHES), threshold))
    members: dict[int, list[int]] = {}
    weakest: dict[int, float] = {}
    for pair, similarity in sorted(links.items(), key=lambda link: (-link[1], link[0])):
        small, large = sorted((members.setdefault(place, [place]) for place in pair), key=len)
        if small is not large:
            large += small
            members.update(dict.fromkeys(small, large))
            weakest[large[0]] = similarity
    found = [
        {"entries": sorted(entries[place] for place in group), "similarity": round(weakest[first], 2)}
        for first, group in members.items()
        if group[0] == first
    ]
    return sorted(found, key=lambda group: group["entries"])


def _similar_pairs(
    signatures: NDArray[np.uint16], threshold: float
) -> Iterator[tuple[tuple[int, int], float]]:
    """Texts that agree in a band of four hashes are compared with the band's first, and their neighbour."""
    for band in signatures.view(np.uint64).T:
        order = np.argsort(band, kind="stable")
        values = band[order]
        later = np.flatnonzero(values[1:] == values[:-1]) + 1
        for start in range(0, len(later), _CHUNK):
            places = later[start : start + _CHUNK]
            for earlier in (places - 1, np.searchsorted(values, values[places])):
                left, right = order[earlier], order[places]
                shares = (signatures[left] == signatures[right]).mean(axis=1)
                similar = shares >= threshold
                pairs = zip(left[similar].tolist(), right[similar].tolist(), strict=True)
                yield from zip(pairs, shares[similar].tolist(), strict=True)
