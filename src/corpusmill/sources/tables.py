"""Reads CSV and JSON sidecars, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from corpusmill.errors import DocumentError
from corpusmill.model import Properties
from corpusmill.sources import names
from corpusmill.sources.lenient import lenient_json
from corpusmill.text import decode

_FILE_COLUMNS = ("path", "filepath", "file", "filename", "sourcefile", "document", "image", "photo")
KEY_COLUMNS = ("id", "entry", "entryid", "documentid", "docid", *_FILE_COLUMNS, "paper", "name")
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30
_NOT_IN_COLUMN_NAME = re.compile(r"[\s_-]+")


def parse(path: str, data: bytes, *, glance: bool = False) -> dict[str, Properties]:
    """Each document's properties, by its id and by its file's name. A `glance` forgives a cut or bad row."""
    if names.extension(path) == ".jsonl":
        lines = data.splitlines()
        records = (_json(path, line) for line in lines[: 1 if glance else None] if line.strip())
        rows = [record for record in records if isinstance(record, dict)]
    elif names.extension(path) == ".json":
        content = _json(path, data)
        if isinstance(content, dict) and all(isinstance(row, dict) for row in content.values()):
            return {_key(name): row for name, row in content.items()}
        if isinstance(content, dict) and len(content) == 1:
            [content] = content.values()
        rows = content if isinstance(content, list) and all(isinstance(row, dict) for row in content) else []
    else:
        rows = _csv_rows(path, data, glance=glance)
    table: dict[str, Properties] = {}
    by_file: dict[str, Properties] = {}
    for row in rows:
        column, file_column = _key_column(list(row)), _key_column(list(row), _FILE_COLUMNS)
        if file_column and file_column != column:
            _enter(by_file, row, file_column)
        if column:
            _enter(table, row, column)
    table = by_file | table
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


def _enter(table: dict[str, Properties], row: Properties, column: str) -> None:
    if row[column] not in (None, ""):
        _merge(table.setdefault(_key(row[column]), {}), (item for item in row.items() if item[0] != column))


def _merge(properties: Properties, cells: Iterable[tuple[str, Any]]) -> None:
    """Several rows or columns for one property give all their values, as a list where they differ."""
    for name, value in cells:
        known = properties.setdefault(name, value)
        values = known if isinstance(known, list) else [known]
        added = value if isinstance(value, list) else [value]
        if new := [item for item in added if item not in values]:
            properties[name] = [*values, *new]


def _key(name: object) -> str:
    return str(name).strip().replace("\\", "/").removeprefix("./").strip("/")


def _key_column(columns: list[str], among: tuple[str, ...] = KEY_COLUMNS) -> str | None:
    plain = {_NOT_IN_COLUMN_NAME.sub("", column).lower(): column for column in columns}
    return next((plain[name] for name in among if name in plain), None)


def _json(path: str, data: bytes) -> Any:
    try:
        return lenient_json(data)
    except (ValueError, RecursionError) as error:
        raise _bad(path, str(error)) from error


def _csv_rows(path: str, data: bytes, *, glance: bool = False) -> list[Properties]:
    text = decode(data)
    try:
        delimiter, skipped = max(_headers(text), key=lambda found: found[0], default=((), ",", 0))[1:]
        rows = [[cell.strip() for cell in row] for row in _reader(text, delimiter)][skipped:]
    except csv.Error as error:
        raise _bad(path, str(error)) from error
    if not rows:
        return []
    header, *body = rows
    if not glance and text.count('"') % 2 and any("\n" in cell for cell in rows[-1]):
        raise _bad(path, f"row {skipped + len(rows)} opens a quotation mark that is never closed")
    found: list[Properties] = []
    for number, row in enumerate(body, skipped + 2):
        if not glance and any(row[len(header) :]):
            raise _bad(path, f"row {number} has more cells than the header. Quote a cell with {delimiter!r}")
        if any(row) and row != header:
            found.append({})
            _merge(
                found[-1], ((name, cell) for name, cell in zip(header, row, strict=False) if name and cell)
            )
    return found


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
