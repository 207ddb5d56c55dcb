"""What enrichers found, what models and people made of it, and how each value came about."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, Table

from corpusmill.ledger.schema.base import KEPT, Id, Json, LongText, Name, Word, metadata

# `item` is an `enrichment.choosing.Item`.
enrichments = Table(
    "enrichments",
    metadata,
    Column("document_id", BigInteger, primary_key=True, autoincrement=False),
    Column("model", Name, primary_key=True),
    Column("inputs", Name, primary_key=True),
    Column("code", BigInteger, nullable=False),
    Column("item", LongText, nullable=False),
    # All the findings, where they came through a stream. A result's are in its pack.
    Column("findings", LongText),
    sqlite_with_rowid=False,
)

# The models' best value for each property that no person has settled. This is also the review queue.
proposals = Table(
    "proposals",
    metadata,
    Column("document_id", BigInteger, primary_key=True, autoincrement=False),
    Column("name", Name, primary_key=True),
    Column("corpus_id", BigInteger, nullable=False),
    Column("state", Word, nullable=False),
    Column("value", Json, nullable=False),
    Column("model", Name, nullable=False),
    Column("confidence", Double, nullable=False),
    Index("proposals_by_confidence", "corpus_id", "confidence", "document_id", "name"),
    Index("proposals_by_name", "corpus_id", "name", "confidence", "document_id"),
    Index("proposals_by_model", "corpus_id", "model", "confidence", "document_id", "name"),
    sqlite_with_rowid=False,
)

proposal_counts = Table(
    "proposal_counts",
    metadata,
    Column("corpus_id", BigInteger, primary_key=True, autoincrement=False),
    Column("name", Name, primary_key=True),
    Column("model", Name, primary_key=True),
    Column("state", Word, primary_key=True),
    Column("documents", BigInteger, nullable=False),
)

# The digest of the settings that the proposals follow. No row stands for the defaults.
applied_rules = Table(
    "applied_rules",
    metadata,
    Column("corpus_id", BigInteger, primary_key=True, autoincrement=False),
    Column("digest", BigInteger, nullable=False),
)

# Models that were undone, each as it was at the time.
withheld_models = Table(
    "withheld_models",
    metadata,
    Column("corpus_id", BigInteger, primary_key=True, autoincrement=False),
    Column("model", Name, primary_key=True),
    Column("code", BigInteger, primary_key=True, autoincrement=False),
    info=KEPT,
)

# `decision` is an `enrichment.choosing.Decision`.
decisions = Table(
    "decisions",
    metadata,
    Column("document_id", BigInteger, primary_key=True, autoincrement=False),
    Column("name", Name, primary_key=True),
    Column("decision", LongText, nullable=False),
    info=KEPT,
)

# The columns of `ledger.edits.Edit`, which describes them.
edits = Table(
    "edits",
    metadata,
    Column("corpus_id", BigInteger, nullable=False),
    Column("document_id", BigInteger, nullable=False, index=True),
    Column("name", Name, nullable=False),
    Column("time", Double, nullable=False),
    Column("action", Word, nullable=False),
    Column("by_person", Boolean, nullable=False),
    Column("author", Name, nullable=False),
    Column("confidence", Double),
    Column("old_value", Json),
    Column("new_value", Json),
    Column("reversal", Json),
    Column("id", Id, primary_key=True),
    Index("edits_in_order", "corpus_id", "by_person", "id"),
    info=KEPT,
    sqlite_autoincrement=True,
)

# The columns of `ledger.spans.Span`.
spans = Table(
    "spans",
    metadata,
    Column("id", Id, primary_key=True),
    Column("document_id", BigInteger, nullable=False, index=True),
    Column("label", Name, nullable=False),
    Column("quote", Json, nullable=False),
    Column("start", Integer, nullable=False),
    Column("author", Name, nullable=False),
    Column("time", Double, nullable=False),
    info=KEPT,
    sqlite_autoincrement=True,
)
