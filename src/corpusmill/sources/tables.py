"""Reads CSV and JSON sidecars, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

from corpusmill.errors import DocumentError
from corpusmill.model import Properties
from corpusmill.sources import names
from corpusmill.sources.lenient import lenient_json
from corpusmill.text import decode

KEY_COLUMNS = (
    *("id", "entry", "entryid", "documentid", "docid", "path", "filepath", "file", "filename", "sourcefile"),
    *("document", "image", "photo", "paper", "name"),
)
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30
_NOT_IN_COLUMN_NAME = re.compile(r"[\s_-]+")


def parse(path: str, data: bytes) -> dict[str, Properties]:
    """Each document's properties, by the name that the table gives it."""
    if names.extension(path) == ".json":
        content = _json(path, data)
        if isinstance(content, dict) and all(isinstance(row, dict) for row in content.values()):
            return {_key(name): row for name, row in content.items()}
        if isinstance(content, dict) and len(content) == 1:
            [content] = content.values()
        rows = content if isinstance(content, list) and all(isinstance(row, dict) for row in content) else []
    else:
        rows = _csv_rows(path, data)
    table: dict[str, Properties] = {}
    for row in rows:
        if (column := _key_column(list(row))) and row[column] not in (None, ""):
            _merge(table.setdefault(_key(row.pop(column)), {}), row)
    if not table and (rows or names.extension(path) == ".json"):
        raise _bad(path, "no column names the documents. Call one of them id or file")
    return table


def parse_own(path: str, data: bytes) -> Properties:
    """The properties in a sidecar of one document: an object, or a header and a row."""
    content = _json(path, data) if names.extension(path) == ".json" else _csv_rows(path, data)
    if isinstance(content, list) and len(content) == 1:
        [content] = content
    if not isinstance(content, dict):
        raise _bad(path, "it should hold one object, or a header and one row")
    return content


def _merge(properties: Properties, row: Properties) -> None:
    """A document that has several rows gets all their values, as a list where they differ."""
    for name, value in row.items():
        known = properties.setdefault(name, value)
        values = known if isinstance(known, list) else [known]
        if known != value and value not in values:
            properties[name] = [*values, value]


def _key(name: object) -> str:
    return str(name).strip().replace("\\", "/").removeprefix("./").strip("/")


def _key_column(columns: list[str]) -> str | None:
    plain = {_NOT_IN_COLUMN_NAME.sub("", column).lower(): column for column in columns}
    return next((plain[name] for name in KEY_COLUMNS if name in plain), None)


def _json(path: str, data: bytes) -> Any:
    try:
        return lenient_json(data)
    except (ValueError, RecursionError) as error:
        raise _bad(path, str(error)) from error


def _csv_rows(path: str, data: bytes) -> list[Properties]:
    text = decode(data)
    try:
        delimiter, skipped = max(_headers(text), key=lambda found: found[0], default=((), ",", 0))[1:]
        rows = [[cell.strip() for cell in row] for row in _reader(text, delimiter)][skipped:]
    except csv.Error as error:
        raise _bad(path, str(error)) from error
    if not rows:
        return []
    header, *body = rows
    return [
        {name: cell for name, cell in zip(header, row, strict=False) if name and cell}
        for row in body
        if any(row) and row != header
    ]


def _headers(text: str) -> list[tuple[tuple[bool, int, int], str, int]]:
    """The rows that may be the header, under each delimiter: a title or `sep=;` may stand above it."""
    found = []
    for delimiter in _DELIMITERS:
        for number, row in zip(range(_HEADER_WITHIN), _reader(text[:100_000], delimiter), strict=False):
            cells = [cell.strip() for cell in row if cell.strip()]
            if len(cells) > 1:
                keyed = bool(_key_column(cells))
                found.append(
                    (
                        (keyed, -number if keyed else len(cells), len(cells) if keyed else -number),
                        delimiter,
                        number,
                    )
                )
    return found


def _reader(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _bad(path: str, cause: str) -> DocumentError:
    return DocumentError("properties", "bad_sidecar", f"{path}: {cause}")
