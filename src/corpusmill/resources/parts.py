"""One document's part of a resource, as it is kept in a pack."""

import re
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import msgspec

from corpusmill.document import Document
from corpusmill.errors import DocumentError
from corpusmill.model import Content
from corpusmill.service import Service

COUNTS = "text/tab-separated-values"
"""A line of key, tab and count for each key. In a key, `\\\\`, `\\t`, `\\n` and `\\r` are escaped."""
JSON = "application/json"

_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})
_ESCAPED = re.compile(r"\\(.)")


def encode(service: Service, doc: Document, value: object) -> Content:
    """What an aggregator returned for one document."""
    if isinstance(value, Content):
        return value
    if isinstance(value, Mapping) and all(isinstance(count, Integral) for count in set(map(type, ()))):
        return Content("".join([f"{key}\t{count}\n" for key, count in value.items()]).encode(), COUNTS)
    return Content(msgspec.json.encode(value), JSON)
