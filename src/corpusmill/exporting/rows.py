"""What the flow tells a worker about each document of an export, and how the worker reads it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import msgspec

from corpusmill.document import Document
from corpusmill.errors import DocumentError
from corpusmill.model import Properties

if TYPE_CHECKING:
    from corpusmill.store.packs import PackReader

Address = tuple[int, int, int]
"""An output's pack, its place there, and its digest."""


class Row(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    id: int
    entry: str
    status: str
    digest: int | None
    size: int
    pack: int
    place: int
    properties: Properties | None = None
    others: dict[str, Address] | None = None
    """Further services' outputs for the same document."""
    details: dict[str, Any] | None = None
    """What only some formats need: `origins`, `tags`, `version`."""


decode_rows = msgspec.msgpack.Decoder(list[Row]).decode


@dataclass
class Tally:
    """What became of a partition's documents."""

    documents: int = 0
    left_out: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        self.documents += other.documents
        self.left_out.update(other.left_out)

    def refuse(self, error: DocumentError) -> None:
        self.left_out[f"{error.category}:{error.what}"] += 1


@dataclass(frozen=True)
class Subject:
    """What all partitions of one export share."""

    corpus: str
    service: str
    folder: str
    """The URL of the corpus's packs."""
    columns: dict[str, str] = field(default_factory=dict)
    """The properties that any document has, each with a kind from `columns`."""
    graphs: str = ""
    """How the names of the service's RDF graphs start."""

    def packs(self) -> "PackReader":
        from corpusmill.store.packs import PackReader  # Every run loads this module, and Arrow takes long.

        return PackReader(self.folder)


def read(reader: "PackReader", entry: str, pack: int, place: int) -> Document:
    content = reader.read(pack, place).content
    assert content is not None
    return Document(entry, content)


def in_pack_order(rows: Iterable[Row]) -> list[Row]:
    """Packs stay in the order in which they first occur, which is the documents' own."""
    by_pack: dict[int, list[Row]] = {}
    for row in rows:
        by_pack.setdefault(row.pack, []).append(row)
    return [row for held in by_pack.values() for row in sorted(held, key=lambda row: row.place)]


def outputs(subject: Subject, buckets: Iterable[list[Row]]) -> Iterator[tuple[Row, Document]]:
    with subject.packs() as reader:
        for rows in buckets:
            for row in rows:
                yield row, read(reader, row.entry, row.pack, row.place)
