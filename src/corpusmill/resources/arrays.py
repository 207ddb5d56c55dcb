"""Between Arrow and NumPy by their buffers. PyArrow's own ways import pandas, which takes half a second."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusmill.store.arrow import binary_array

Numbers = NDArray[np.int64]


def to_numbers(column: pa.Array | pa.ChunkedArray) -> Numbers:
    """From integers or booleans without nulls."""
    if not len(column):
        return np.zeros(0, np.int64)
    array = whole(column.cast(pa.int64()))
    return np.frombuffer(array.buffers()[1], np.int64, len(array), array.offset * 8)


def from_numbers(numbers: NDArray[np.integer]) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(numbers, np.int64))
    return pa.Array.from_buffers(pa.int64(), len(numbers), [None, buffer])


def from_strings(strings: Iterable[str]) -> pa.Array:
    return binary_array([string.encode() for string in strings], pa.large_string()).cast(pa.string())


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    return column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks)
