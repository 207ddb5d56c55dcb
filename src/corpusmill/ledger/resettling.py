"""Settle a whole corpus again, after its settings changed or a model was undone."""

from collections.abc import Iterable

from sqlalchemy import delete, insert, select

from corpusmill.enrichment.rules import EnrichmentSettings, Rules
from corpusmill.ledger import changes, labelled
from corpusmill.ledger.bulk import delete_rows, insert_rows
from corpusmill.ledger.corpora import Corpus
from corpusmill.ledger.database import Change, Ledger
from corpusmill.ledger.schema.properties import applied_rules, enrichments, withheld_models
from corpusmill.ledger.settling import Settler

_UNFINISHED = 0
"""Stands for the applied rules while new ones are being applied."""


def _settle_all(ledger: Ledger, corpus_id: int, model: str | None = None) -> int:
    """Settle every enriched document, or those of one model. Returns how many values changed.

    It takes a transaction for each page. If it is cut short, the next run finishes it.
    """
    of_model = [] if model is None else [enrichments.c.model == model]
    after = count = 0
    while True:
        with ledger.changing(corpus_id) as change:
            if not (ids := labelled.page(change.connection, enrichments, corpus_id, *of_model, after=after)):
                return count
            count += Settler(change).settle(ids)
            changes.record(change, labelled.ENRICHMENTS, ids)
        after = ids[-1]


def follow_settings(ledger: Ledger, corpus: Corpus) -> int:
    """Apply changed thresholds and mappings to what has been found. Returns how many values changed."""
    digest = Rules.load(corpus.name).digest
    if _applied_digest(ledger, corpus.id) == digest:
        return 0
    with ledger.changing(corpus.id) as change:
        _note_digest(change, _UNFINISHED)
    count = _settle_all(ledger, corpus.id)
    with ledger.changing(corpus.id) as change:
        _note_digest(change, digest)
    return count


def withhold(ledger: Ledger, corpus: Corpus, model: str, codes: Iterable[int]) -> int:
    """Keep a model with these codes, and no others, from being applied. Returns how many values changed."""
    count, digest = follow_settings(ledger, corpus), _applied_digest(ledger, corpus.id)
    with ledger.changing(corpus.id) as change:
        _note_digest(change, _UNFINISHED)
        this = (withheld_models.c.corpus_id == corpus.id, withheld_models.c.model == model)
        change.connection.execute(delete(withheld_models).where(*this))
        insert_rows(change.connection, withheld_models, [(corpus.id, model, code) for code in set(codes)])
    count += _settle_all(ledger, corpus.id, model)
    with ledger.changing(corpus.id) as change:
        _note_digest(change, digest)
    return count


def _applied_digest(ledger: Ledger, corpus_id: int) -> int:
    with ledger.reading() as connection:
        digest = connection.scalar(
            select(applied_rules.c.digest).where(applied_rules.c.corpus_id == corpus_id)
        )
    return Rules(EnrichmentSettings()).digest if digest is None else digest


def _note_digest(change: Change, digest: int) -> None:
    delete_rows(change.connection, applied_rules, [(change.corpus_id,)])
    change.connection.execute(insert(applied_rules).values(corpus_id=change.corpus_id, digest=digest))
