"""The documents that have rows in one of the tables of enrichments, decisions and spans."""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, Connection, Table, select

from corpusmill.ledger import corpora, selections
from corpusmill.ledger.results import PAGE

ENRICHMENTS, LABELS = ":enrichments", ":labels"
"""The change log's topics for what enrichers found, and for people's decisions and spans."""


def page(
    connection: Connection,
    table: Table,
    corpus_id: int,
    *conditions: ColumnElement[bool],
    after: int = 0,
    limit: int = PAGE,
) -> list[int]:
    id = table.c.document_id
    query = select(id).where(id <= corpora.id_range(corpus_id)[1], *conditions).distinct()
    return selections.page_of(connection, query, corpus_id, after, limit)


def scan(connection: Connection, table: Table, corpus_id: int) -> Iterator[list[int]]:
    after = 0
    while ids := page(connection, table, corpus_id, after=after):
        yield ids
        after = ids[-1]
