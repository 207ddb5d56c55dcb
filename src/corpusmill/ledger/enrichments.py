"""The Enrichment facet: each enricher's latest labels for each document."""

from collections.abc import Mapping, Sequence

import msgspec
from sqlalchemy import Connection, select

from corpusmill.enrichment.choosing import Item
from corpusmill.ledger import changes, corpora, labelled
from corpusmill.ledger.bulk import delete_rows, insert_rows, select_by_id
from corpusmill.ledger.database import Change
from corpusmill.ledger.schema.properties import enrichments, withheld_models

Key = tuple[int, str, str]
"""Document, model and inputs."""

_decode = msgspec.json.Decoder(Item).decode


def items_of(connection: Connection, ids: Sequence[int]) -> dict[int, list[Item]]:
    query = select(enrichments.c.document_id, enrichments.c.item).order_by(*enrichments.primary_key)
    found: dict[int, list[Item]] = {}
    for id, text in select_by_id(connection, query, enrichments.c.document_id, ids):
        found.setdefault(id, []).append(_decode(text))
    return found


def streamed_findings(connection: Connection, id: int) -> dict[tuple[str, str], str]:
    """As JSON, by model and inputs."""
    query = select(enrichments).where(enrichments.c.document_id == id, enrichments.c.findings.is_not(None))
    return {(row.model, row.inputs): row.findings for row in connection.execute(query)}


def replace(
    change: Change, new: Mapping[Key, Item | None], findings: Mapping[Key, str] | None = None
) -> list[Key]:
    """Store the items, and drop those that are None. Returns the ones that differ from what was there."""
    stored = items_of(change.connection, list({id for id, _, _ in new}))
    old = {(id, item.model, item.inputs): item for id, items in stored.items() for item in items}
    changed = [key for key, item in new.items() if old.get(key) != item]
    delete_rows(change.connection, enrichments, [key for key in changed if key in old])
    rows = [
        (*key, item.code, msgspec.json.encode(item).decode(), findings[key] if findings else None)
        for key in changed
        if (item := new[key])
    ]
    insert_rows(change.connection, enrichments, rows)
    changes.record(change, labelled.ENRICHMENTS, {id for id, _, _ in changed})
    return changed


def exist(connection: Connection, corpus_id: int) -> bool:
    return bool(labelled.page(connection, enrichments, corpus_id, limit=1))


def withheld(connection: Connection, corpus_id: int) -> set[tuple[str, int]]:
    """Model and code of what may not fill or correct anything."""
    query = select(withheld_models).where(withheld_models.c.corpus_id == corpus_id)
    return {(row.model, row.code) for row in connection.execute(query)}


def codes_of(connection: Connection, corpus_id: int, model: str) -> list[int]:
    mine = enrichments.c.document_id.between(*corpora.id_range(corpus_id))
    return list(
        connection.scalars(select(enrichments.c.code).where(mine, enrichments.c.model == model).distinct())
    )
