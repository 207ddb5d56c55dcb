"""Streams of events. `--overwrite` keeps them, since a record names only its document."""

from sqlalchemy import BigInteger, Column, Double, Integer, Table

from corpusmill.ledger.schema.base import KEPT, Id, LongText, Name, Word, metadata

stream_partitions = Table(
    "stream_partitions",
    metadata,
    Column("corpus_id", BigInteger, primary_key=True, autoincrement=False),
    Column("stream", Name, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("next_place", BigInteger, nullable=False),
    info=KEPT,
)

# A log's id is the digest of its corpus, stream and partition.
stream_records = Table(
    "stream_records",
    metadata,
    Column("log_id", Id, primary_key=True, autoincrement=False),
    Column("place", BigInteger, primary_key=True, autoincrement=False),
    Column("document_id", BigInteger, nullable=False),
    Column("time", Double, nullable=False),
    Column("record", LongText, nullable=False),
    info=KEPT,
    sqlite_with_rowid=False,
)

# Where each processor goes on. It moves in the transaction of the processor's effects, on Kafka too.
stream_offsets = Table(
    "stream_offsets",
    metadata,
    Column("corpus_id", BigInteger, primary_key=True, autoincrement=False),
    Column("backend", Word, primary_key=True),
    Column("stream", Name, primary_key=True),
    Column("processor", Name, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("place", BigInteger, nullable=False),
    info=KEPT,
)

stream_metrics = Table(
    "stream_metrics",
    metadata,
    Column("corpus_id", BigInteger, primary_key=True, autoincrement=False),
    Column("family", Word, primary_key=True),
    Column("subject", Name, primary_key=True),
    Column("name", Name, primary_key=True),
    Column("value", Double, nullable=False),
)
