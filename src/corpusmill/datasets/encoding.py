"""The first half of the work: read a bucket of documents in the packs' order, and spill their records."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from corpusmill.datasets.containers import Container
from corpusmill.datasets.definition import IMAGE, Definition, Field
from corpusmill.document import Document
from corpusmill.enrichers.media_types import is_photo, is_text
from corpusmill.errors import DocumentError
from corpusmill.exporting.destination import Destination
from corpusmill.exporting.rows import read
from corpusmill.model import digest_of
from corpusmill.store.packs import PackReader

Candidate = tuple[int, str, int, bytes, str]
"""The digest of a document's entry; the entry; its side; the pack and place of each output that it needs,
in MessagePack; and the values of each property that it needs, in JSON."""

Encoded = tuple[int, int, str | None, int, int]
"""The digest of its entry; that of its inputs, which duplicates share; why it is unfit, if it is; and the
start and length of its record in the spill."""


@dataclass(frozen=True)
class Order:
    definition: Definition
    container: Container
    folder: str
    spill: str
    candidates: Sequence[Candidate]


class _Unfit(Exception):
    pass


_decode_outputs = msgspec.msgpack.Decoder(list[tuple[int, int]]).decode
_decode_properties = msgspec.json.Decoder(list[list[str]]).decode


def encode_bucket(order: Order) -> list[Encoded]:
    """Records are spilled in the order in which shards hold them, so a shard reads one run of each spill."""
    records = []
    results: list[Encoded] = []
    with PackReader(order.folder) as reader:
        for hash, entry, side, outputs, properties in order.candidates:
            docs = [read(reader, entry, *address) for address in _decode_outputs(outputs)]
            try:
                values = _values(order.definition, docs, _decode_properties(properties))
            except _Unfit as unfit:
                results.append((hash, 0, str(unfit), 0, 0))
            else:
                content = digest_of(values[: len(order.definition.inputs)])
                records.append((side, hash, content, order.container.record(entry, values)))
    start = 0
    with Destination(order.definition.destination).writing(order.spill) as file:
        for _, hash, content, record in sorted(records):
            results.append((hash, content, None, start, len(record)))
            start += file.write(record)
    return results


def _values(definition: Definition, docs: list[Document], properties: list[list[str]]) -> list[list[bytes]]:
    outputs, listed = iter(docs), iter(properties)
    values = [
        [item.encode() for item in next(listed)]
        if field.source == "property"
        else _output(field, next(outputs))
        for field in definition.fields
    ]
    if not any(values[: len(definition.inputs)]):
        raise _Unfit("empty input")
    return values


def _output(field: Field, doc: Document) -> list[bytes]:
    if not (is_photo if field.type == IMAGE else is_text)(doc.media_type):
        raise _Unfit(f"{field.name} is not {'an image' if field.type == IMAGE else 'text'}")
    try:
        if field.type == IMAGE:
            from corpusmill.enrichers.images import Preparation, prepare

            return [prepare(doc.data, msgspec.convert(field.preparation, Preparation))]
        text = doc.text
    except DocumentError as error:
        raise _Unfit(f"{field.name} cannot be read ({error.category}:{error.what})") from error
    return [text.encode()] if text and not text.isspace() else []
