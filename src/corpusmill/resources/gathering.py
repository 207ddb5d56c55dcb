"""The first step of a merge: documents' parts become sorted layers of counts."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from corpusmill.resources import layers, parts
from corpusmill.resources.arrays import Numbers, from_strings, to_numbers, whole
from corpusmill.resources.folder import Folder, Selection
from corpusmill.resources.manifest import Layer


def gather(folder: Folder, selections: Sequence[Selection], size: int) -> tuple[list[Layer], Counter[str]]:
    """Layers of about `size` bytes each, and how many parts of each media type were added or taken away."""
    forms: Counter[str] = Counter()
    written: list[Layer] = []
    held: list[pa.Table] = []
    held_size = 0
    for table in _tables(folder, selections, forms, size // 8):
        held.append(table)
        held_size += table.nbytes
        if held_size >= size:
            held = [_condensed(held)]
            held_size = held[0].nbytes
            # Where many keys repeat, the sum is small enough to take in more.
            if held_size >= size // 2:
                written.append(layers.write(folder, layers.add_up([held.pop()])))
                held_size = 0
    if held:
        written.append(layers.write(folder, layers.add_up([_condensed(held)])))
    return [layer for layer in written if layer], forms


def _condensed(tables: list[pa.Table]) -> pa.Table:
    """One row for each key, in any order. Hashing costs less than sorting the rows that it spares."""
    table = pa.concat_tables(tables)
    encoded = pc.dictionary_encode(table["key"]).chunks
    keys = encoded[-1].dictionary
    rows = to_numbers(pa.concat_arrays([chunk.indices for chunk in encoded]))
    counts, documents = np.zeros((2, len(keys)), np.int64)
    np.add.at(counts, rows, to_numbers(table["count"]))
    np.add.at(documents, rows, to_numbers(table["documents"]))
    return layers.table_of(keys, counts, documents)


def _tables(
    folder: Folder, selections: Sequence[Selection], forms: Counter[str], size: int
) -> Iterator[pa.Table]:
    for selection in selections:
        lines = bytearray()
        for entry, media_type, data in folder.parts(selection):
            if not data:
                continue
            forms[media_type] += selection.sign
            if media_type in (parts.COUNTS, parts.NGRAMS):
                lines += data
                if len(lines) >= size:
                    yield _parse(lines, selection.sign)
                    lines = bytearray()
            else:
                keys = data.decode().removesuffix("\n").split("\n")
                if media_type == parts.ROWS:
                    keys = [parts.ROW_SEPARATOR.join((entry, f"{n:09}", row)) for n, row in enumerate(keys)]
                yield _signed(from_strings(keys), np.ones(len(keys), np.int64), selection.sign)
        if lines:
            yield _parse(lines, selection.sign)


def _parse(lines: bytearray, sign: int) -> pa.Table:
    table = csv.read_csv(
        # After an empty line, a first key that starts with a byte-order mark keeps it.
        pa.BufferReader(b"\n" + lines),
        csv.ReadOptions(column_names=["key", "count"], use_threads=False, block_size=len(lines) + 2),
        csv.ParseOptions(delimiter="\t", quote_char=False),
        csv.ConvertOptions(column_types=layers.SCHEMA),
    )
    keys = whole(table["key"])
    if b"\\" in lines:
        escaped = pc.match_substring(keys, "\\")
        plain = [parts.unescape(key) for key in keys.filter(escaped).to_pylist()]
        keys = pc.replace_with_mask(keys, escaped, from_strings(plain))
    return _signed(keys, to_numbers(table["count"]), sign)


def _signed(keys: pa.Array, counts: Numbers, sign: int) -> pa.Table:
    return layers.table_of(keys, counts * sign, np.full(len(keys), sign, np.int64))
