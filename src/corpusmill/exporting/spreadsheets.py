"""CSV that a spreadsheet opens as it is, and in which no text becomes a formula."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from corpusmill.exporting.columns import as_text

_ROWS_AT_ONCE = 1000
# Spreadsheets skip leading space, and in East Asian locales take the full-width signs too. Where the
# list separator is the semicolon they cut a cell there, in or out of quotes, and at a line break after it.
_FORMULA = re.compile(r"(?:\A|(?<=[;\t\r\n]))(?=[ \u3000\"]*[=+\-@＝＋－＠])")
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?")


def csv_chunks(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[bytes]:
    """UTF-8 with a byte-order mark, without which Excel takes it for the system's encoding."""
    yield codecs.BOM_UTF8
    remaining = chain([header], rows)
    while chunk := list(islice(remaining, _ROWS_AT_ONCE)):
        text = io.StringIO()
        csv.writer(text).writerows([_cell(value) for value in row] for row in chunk)
        yield text.getvalue().encode(errors="replace")


def _cell(value: Any) -> Any:
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = "; ".join(value)
    text = as_text(value)
    return text if _NUMBER.fullmatch(text) else _FORMULA.sub("'", text)
