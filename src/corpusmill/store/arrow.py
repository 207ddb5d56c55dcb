"""Arrow arrays from bytes."""

from array import array
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import pyarrow as pa


def binary_array(values: Sequence[bytes], large_type: Any) -> Any:
    """Like `pyarrow.array`, which would import pandas: half a second in each process that writes a pack."""
    offsets = array("q", accumulate(map(len, values), initial=0))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(values))]
    return pa.Array.from_buffers(large_type, len(values), buffers)
