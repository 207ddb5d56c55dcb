"""JSON as other programs write it."""

import json
from typing import Any

from corpusmill.text import decode


def lenient_json(data: bytes) -> Any:
    """Python's own writer gives NaN and halves of surrogate pairs, which JSON does not allow.

    They become None and a question mark. Raises `ValueError` or `RecursionError`.
    """
    content = json.loads(decode(data), strict=False, parse_constant=lambda _: None)
    return json.loads(json.dumps(content, ensure_ascii=False).encode(errors="replace"))
