"""Corpora, their documents, and each service's results."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, Table

from corpusmill.ledger.schema.base import KEPT, Blob, Id, Json, LongText, Name, Word, metadata

corpora = Table(
    "corpora",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Name, nullable=False, unique=True),
    # Names its folders of packs and indexes. Starting afresh gives it a new one.
    Column("uid", Word, nullable=False),
    Column("store", LongText, nullable=False),
    Column("created", Double, nullable=False),
    Column("documents", BigInteger, nullable=False, default=0),
    Column("last_change", BigInteger, nullable=False, default=0),
    Column("last_serial", BigInteger, nullable=False, default=0),
    Column("timeout", Double),
    Column("memory", BigInteger),
    sqlite_autoincrement=True,
)

sources = Table(
    "sources",
    metadata,
    Column("id", Id, primary_key=True),
    Column("corpus_id", BigInteger, nullable=False, index=True),
    Column("url", LongText, nullable=False),
    Column("filters", Json, nullable=False),
)

units = Table(
    "units",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("corpus_id", BigInteger, nullable=False),
    Column("source_id", BigInteger, nullable=False),
    Column("path", LongText, nullable=False),
    Column("stamp", BigInteger, nullable=False),
    Column("state", Word, nullable=False),
    Index("units_by_state", "corpus_id", "state"),
)

documents = Table(
    "documents",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("corpus_id", BigInteger, nullable=False),
    Column("entry", Name, nullable=False),
    # Null once it is removed. The row stays, so that people's edits find it again if it returns.
    Column("unit_id", BigInteger, index=True),
    Column("newness", Name, nullable=False),
    Index("documents_by_entry", "corpus_id", "entry", unique=True),
    info=KEPT,
)

# Further entries with a document's id, which were not imported.
copies = Table(
    "copies",
    metadata,
    Column("document_id", BigInteger, primary_key=True, autoincrement=False),
    Column("unit_id", BigInteger, primary_key=True, autoincrement=False),
)

# The digests of purged entry ids, which no import brings back.
purged = Table(
    "purged",
    metadata,
    Column("corpus_id", BigInteger, primary_key=True, autoincrement=False),
    Column("digest", BigInteger, primary_key=True, autoincrement=False),
    info=KEPT,
)

# A track is one service on one corpus.
tracks = Table(
    "tracks",
    metadata,
    Column("id", Id, primary_key=True),
    Column("corpus_id", BigInteger, nullable=False),
    Column("service", Name, nullable=False),
    Column("enabled", Boolean),
    Column("options", Json),
    Column("kind", Word, nullable=False, default="converter"),
    Column("version", Name, nullable=False, default=""),
    Column("code", BigInteger, nullable=False, default=0),
    Column("prerequisites", Json, nullable=False, default=[]),
    Column("properties", Json, nullable=False, default=[]),
    Column("timeout", Double, nullable=False, default=0),
    Column("memory", BigInteger, nullable=False, default=0),
    Column("pace", Double),
    Column("filled", BigInteger, nullable=False, default=0),
    Index("tracks_by_service", "corpus_id", "service", unique=True),
    info=KEPT,
    sqlite_autoincrement=True,
)


def _result_columns(*, key: bool) -> list[Column[Any]]:
    """The columns of `ledger.results.Result`, which describes them."""
    return [
        Column("track_id", BigInteger, primary_key=key, autoincrement=False, nullable=False),
        Column("document_id", BigInteger, primary_key=key, autoincrement=False, nullable=False),
        Column("state", Word, nullable=False),
        Column("ticket", BigInteger, nullable=False),
        Column("status", Word),
        Column("code", BigInteger),
        Column("inputs", BigInteger),
        Column("digest", BigInteger),
        Column("size", BigInteger, nullable=False),
        Column("pack", BigInteger),
        Column("place", Integer, nullable=False),
        Column("run_id", BigInteger),
        Column("messages", LongText),
        Column("properties", LongText),
        Column("seconds", Double, nullable=False),
        Column("memory", BigInteger, nullable=False),
    ]


results = Table(
    "results",
    metadata,
    *_result_columns(key=True),
    Index("results_by_state", "track_id", "state", "document_id"),
    sqlite_with_rowid=False,
)

# Results that a run replaced or removed, kept until `gc`.
history = Table(
    "history",
    metadata,
    *_result_columns(key=False),
    Column("replaced_in", BigInteger, nullable=False),
    Column("id", Id, primary_key=True),
    Index("history_by_document", "track_id", "document_id"),
    Index("history_by_run", "replaced_in"),
)

packs = Table(
    "packs",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("track_id", BigInteger, nullable=False, index=True),
    Column("run_id", BigInteger, nullable=False),
    Column("version", Name, nullable=False),
    Column("documents", Integer, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("worker", Name, nullable=False),
    Column("started", Double, nullable=False),
    Column("wait_seconds", Double, nullable=False),
    Column("decode_seconds", Double, nullable=False),
    Column("deserialize_seconds", Double, nullable=False),
)

# The report's tree: severity, category, what. An id is the digest of the track and the path to it.
counters = Table(
    "counters",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("track_id", BigInteger, nullable=False),
    Column("parent", BigInteger, nullable=False),
    Column("name", Name, nullable=False),
    Column("documents", BigInteger, nullable=False),
    Column("messages", BigInteger, nullable=False),
    Index("counters_by_parent", "parent", "documents"),
)

# The documents behind each category and what of that tree.
mentions = Table(
    "mentions",
    metadata,
    Column("counter_id", BigInteger, primary_key=True, autoincrement=False),
    Column("document_id", BigInteger, primary_key=True, autoincrement=False),
    sqlite_with_rowid=False,
)

# Which documents each transaction touched, for the indexes that catch up later.
changes = Table(
    "changes",
    metadata,
    Column("id", Id, primary_key=True),
    Column("corpus_id", BigInteger, nullable=False),
    Column("number", BigInteger, nullable=False),
    Column("topic", Name, nullable=False),
    Column("documents", Blob, nullable=False),
    Index("changes_by_number", "corpus_id", "number"),
)
