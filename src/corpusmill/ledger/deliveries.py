"""The files that exports wrote, so that a later one can tell them from anybody else's."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, delete, insert, select

from corpusmill.ledger.bulk import delete_rows, insert_rows, select_by_id
from corpusmill.ledger.results import PAGE
from corpusmill.ledger.schema.exports import deliveries, output_places
from corpusmill.model import digest_of

SHARED = 0
"""Stands for the document where a file belongs to the whole export."""


class Delivery(NamedTuple):
    source: int
    """The digest of the document as it was imported."""
    output: int
    """The digest of the service's output, or 0."""
    stamp: int
    """The digest of all that the files were made from."""
    files: dict[str, int]


def fetch(connection: Connection, export: int, ids: Sequence[int]) -> dict[int, Delivery]:
    query = select(*deliveries.c["document", *Delivery._fields]).where(deliveries.c.export == export)
    rows = select_by_id(connection, query, deliveries.c.document, ids)
    return {id: Delivery._make((*digests, msgspec.json.decode(files))) for id, *digests, files in rows}


def shared_files(connection: Connection, export: int) -> dict[str, int]:
    found = fetch(connection, export, [SHARED])
    return found[SHARED].files if found else {}


def scan(connection: Connection, export: int) -> Iterator[list[int]]:
    """The documents that have files, a page at a time."""
    query = select(deliveries.c.document).where(deliveries.c.export == export).order_by(deliveries.c.document)
    after = SHARED
    while ids := list(connection.scalars(query.where(deliveries.c.document > after).limit(PAGE))):
        yield ids
        after = ids[-1]


def save(connection: Connection, export: int, corpus_id: int, new: Mapping[int, Delivery | None]) -> None:
    delete_rows(connection, deliveries, [(export, id) for id in new])
    rows = [
        (export, id, *found[:-1], msgspec.json.encode(found.files).decode(), corpus_id)
        for id, found in new.items()
        if found and found.files
    ]
    insert_rows(connection, deliveries, rows)


def places(connection: Connection) -> list[str]:
    return list(connection.scalars(select(output_places.c.url)))


def add_place(connection: Connection, url: str) -> None:
    forget_place(connection, url)
    connection.execute(insert(output_places).values(digest=digest_of(url), url=url))


def forget_place(connection: Connection, url: str) -> None:
    connection.execute(delete(output_places).where(output_places.c.digest == digest_of(url)))
