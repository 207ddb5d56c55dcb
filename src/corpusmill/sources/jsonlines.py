"""JSON Lines: a record gives `id` and `text`, and its other fields become properties."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

import msgspec

from corpusmill.errors import DocumentError
from corpusmill.model import Content, Outcome, Status, digest
from corpusmill.sources import media
from corpusmill.sources.entries import failure
from corpusmill.sources.lenient import lenient_json
from corpusmill.sources.model import Entry
from corpusmill.store.archives import decompressed, unpacking

MAX_LINE = 64 << 20
MAX_ID_LENGTH = 1000
MAX_ARRAY = 256 << 20
_ARRAY = re.compile(rb'\s*\[\s*\{.*?"text"\s*:', re.DOTALL | re.IGNORECASE)
_ARRAY_HEAD = 64 << 10
_BLOCK = 1 << 20
_TOO_LONG = b"(too long)"
"""Stands for a line that was too long to keep."""
_BACKSLASH = ord("\\")
_WIDE = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    b"{\0": "utf-16-le",
    b"\0{": "utf-16-be",
}
_decode_record = msgspec.json.Decoder(dict[str, Any]).decode


def starts_with_record(stream: BinaryIO) -> bool:
    """Whether a `.json` file is JSON Lines by another name."""
    try:
        return "text" in _decode_record(stream.readline(MAX_LINE).removeprefix(codecs.BOM_UTF8))
    except (msgspec.DecodeError, ValueError, RecursionError):
        return False


def read_array(stream: BinaryIO, name: str) -> Iterator[Entry] | None:
    """The records of a file that is one JSON array of them. For any other file, None."""
    with unpacking():
        source = decompressed(stream)
        data = source.read(_ARRAY_HEAD)
        if not _ARRAY.match(media.narrow(data)):
            return None
        data += source.read(MAX_ARRAY)
    if len(data) > MAX_ARRAY:
        details = f"{name} is an array of over {MAX_ARRAY >> 20} MiB. Save it as JSON Lines: jq -c '.[]'"
        raise DocumentError("json_lines", "too_long", details)
    try:
        records = _split_array(data)
    except (ValueError, RecursionError) as error:
        raise DocumentError("json_lines", "malformed", f"{name} is not JSON: {error}") from error
    if "text" not in map(str.lower, _lenient(bytes(records[0]))):
        return None
    return (
        _unusual(bytes(record), name, partial(str, f"record-{number}"))
        for number, record in enumerate(records, 1)
    )


def _split_array(data: bytes) -> list[msgspec.Raw]:
    try:
        return msgspec.json.decode(media.narrow(data), type=list[msgspec.Raw])
    except msgspec.DecodeError:
        return [msgspec.Raw(json.dumps(record)) for record in lenient_json(data)]


def read_records(stream: BinaryIO, name: str, span: tuple[int, int] | None = None) -> Iterator[Entry]:
    """The records whose lines start within `span`, or all. `name` is the file's, for ids and messages."""
    ok, plain = Status.OK, media.PLAIN
    from_start = not (span and span[0])
    lines_before = 0
    with unpacking():
        for offset, block in _blocks(stream, span):
            lines = block.split(b"\n")
            for index, line in enumerate(lines):
                # The usual record is handled here, without a call: this loop runs millions of times.
                try:
                    record = _decode_record(line)
                    entry_id, data = record.pop("id"), record.pop("text").encode()
                    if type(entry_id) is int:
                        entry_id = str(entry_id)
                    if type(entry_id) is str and 0 < len(entry_id) <= MAX_ID_LENGTH:
                        kind = _kind(data) if _BACKSLASH in data else plain
                        yield Entry(entry_id, Outcome(ok, Content(data, kind), "", (), record or None))
                        continue
                except (msgspec.DecodeError, ValueError, KeyError, AttributeError, RecursionError):
                    pass
                if line.strip(b" \t\r\x1a"):
                    yield _unusual(
                        line,
                        name,
                        partial(_position, lines, index, lines_before if from_start else None, offset),
                    )
            lines_before += len(lines) - 1


def _position(lines: list[bytes], index: int, lines_before: int | None, offset: int) -> str:
    """A line's number, or its offset in a range that cannot know how many lines came before it."""
    if lines_before is None:
        return f"byte-{offset + sum(map(len, lines[:index])) + index}"
    return f"line-{lines_before + index + 1}"


def _kind(data: bytes) -> str:
    whole = (b"\\begin{document}" in data or b"\\bye" in data) and media.looks_like_tex(data)
    return media.TEX if whole else media.PLAIN


def _blocks(stream: BinaryIO, span: tuple[int, int] | None) -> Iterator[tuple[int, bytes]]:
    """Runs of whole lines, each with its offset."""
    start, end = span or (0, None)
    source = decompressed(stream)
    head = source.read(4)
    encoding = next((name for mark, name in _WIDE.items() if head.startswith(mark)), None)
    if encoding or source is not stream:
        # Such a file cannot be entered in the middle, so its first range reads it all.
        if start:
            return
        end = None
    if encoding:
        source, head = io.BufferedReader(_Recoded(head, source, encoding)), b""
    elif source is stream:
        head = b""
        source.seek(max(start - 1, 0))
    position = start - 1 + _skip_line(source) if start else 0
    while end is None or position < end:
        block = head + source.read(_BLOCK if end is None else min(_BLOCK, end - position))
        head = b""
        if not block:
            return
        length = len(block)
        if not block.endswith(b"\n"):
            rest = source.readline(MAX_LINE)
            length += len(rest)
            if len(rest) == MAX_LINE and not rest.endswith(b"\n"):
                length += _skip_line(source)
                block = block[: block.rfind(b"\n") + 1] + _TOO_LONG + b"\n"
            else:
                block += rest
        if b"\n" not in block:
            block = block.replace(b"\r", b"\n")
        yield position, block
        position += length


def _skip_line(source: BinaryIO) -> int:
    skipped = 0
    while piece := source.readline(_BLOCK):
        skipped += len(piece)
        if piece.endswith(b"\n"):
            break
    return skipped


class _Recoded(io.RawIOBase):
    """UTF-16 or UTF-32 as UTF-8."""

    def __init__(self, head: bytes, source: BinaryIO, encoding: str) -> None:
        self._source = source
        self._decoder = codecs.getincrementaldecoder(encoding)("replace")
        self._ready = io.BytesIO(self._decoder.decode(head).encode())

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        while not (length := self._ready.readinto(buffer)) and (piece := self._source.read(_BLOCK)):
            self._ready = io.BytesIO(self._decoder.decode(piece).encode())
        return length


def _unusual(line: bytes, name: str, position: Callable[[], str]) -> Entry:
    """A line in another encoding or with fields spelled otherwise, or else its fault."""
    entry_id = ""
    try:
        record = _lenient(line)
        spelled = {field.lower(): field for field in reversed(record)} | {field: field for field in record}
        given = record.pop(spelled.get("id", "id"), None)
        if isinstance(given, float) and given.is_integer():
            given = int(given)
        if isinstance(given, bool | list | dict) or len(str(given)) > MAX_ID_LENGTH:
            raise DocumentError(
                "json_lines", "bad_id", f"its id is no number or string of up to {MAX_ID_LENGTH} characters"
            )
        # Unlike a line number, a digest stays with its record when lines are added above.
        entry_id = (
            f"{name}#{digest(line.strip().removeprefix(codecs.BOM_UTF8)):016x}"
            if given in (None, "")
            else str(given)
        )
        fields = ", ".join(list(record)[:20]) or "none"
        text = record.pop(spelled.get("text", "text"), None)
        if not isinstance(text, str):
            raise DocumentError("json_lines", "no_text", f'it has no string in "text". Its fields: {fields}')
    except DocumentError as error:
        where = position()
        details = f"{name}, {where.replace('-', ' ')}: {error.details}"
        return failure(entry_id or f"{name}:{where}", DocumentError(error.category, error.what, details))
    data = text.encode()
    return Entry(entry_id, Outcome(Status.OK, Content(data, _kind(data)), properties=record or None))


def _lenient(line: bytes) -> dict[str, Any]:
    try:
        return _decode_record(line)
    except (msgspec.DecodeError, ValueError, RecursionError):
        pass
    if line == _TOO_LONG:
        raise DocumentError("json_lines", "too_long", f"it is longer than {MAX_LINE >> 20} MiB")
    try:
        if isinstance(record := lenient_json(line), dict):
            return record
    except (ValueError, RecursionError) as error:
        raise DocumentError("json_lines", "malformed", f"it is not JSON: {error}") from error
    raise DocumentError("json_lines", "malformed", "it is not a JSON object")
