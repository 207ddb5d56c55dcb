"""People's labels as a graph for each document, for the RDF stores."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from sqlalchemy import Connection

from corpusmill.document import Document
from corpusmill.enrichment import statements
from corpusmill.ledger import changes, labelled, properties, results, spans, tracks
from corpusmill.ledger.bulk import chunks
from corpusmill.ledger.documents import entries_of
from corpusmill.ledger.schema import properties as tables
from corpusmill.model import IMPORT


def latest(connection: Connection, corpus_id: int) -> int:
    """The number of the last change that may alter the graphs. A document's removal hides its labels."""
    if any(
        labelled.page(connection, table, corpus_id, limit=1) for table in (tables.decisions, tables.spans)
    ):
        return changes.latest(connection, corpus_id, [labelled.LABELS, IMPORT])
    return changes.latest(connection, corpus_id, [labelled.LABELS])


def graphs(
    connection: Connection, corpus_id: int, prefix: str, since: int | None
) -> Iterator[tuple[str, bytes]]:
    """Name and N-Triples of each graph that changed after the change `since`, or of all."""
    ids = {
        id
        for table in (tables.decisions, tables.spans)
        for page in labelled.scan(connection, table, corpus_id)
        for id in page
    }
    if since is not None:
        imported = {id for _, _, some in changes.since(connection, corpus_id, since, [IMPORT]) for id in some}
        edited = changes.since(connection, corpus_id, since, [labelled.LABELS])
        ids = (ids & imported).union(id for _, _, some in edited for id in some)
    for chunk in chunks(sorted(ids)):
        yield from _graphs(connection, corpus_id, prefix, chunk)


def _graphs(
    connection: Connection, corpus_id: int, prefix: str, ids: Sequence[int]
) -> Iterator[tuple[str, bytes]]:
    present = results.fetch(connection, tracks.tracks_of(connection, corpus_id)[IMPORT].id, ids)
    decided, marked = properties.decisions_of(connection, ids), spans.of_documents(connection, ids)
    for id, entry in entries_of(connection, ids).items():
        name = f"{prefix}{labelled.LABELS}/{quote(entry)}"
        said = (decided.get(id, {}), marked.get(id, ())) if id in present else ({}, ())
        yield name, statements.triples(name, Document(entry, "").uri, *said)
