"""Runs, their events, and the services' own metrics."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, Table

from corpusmill.ledger.schema.base import Id, Json, LongText, Name, Word, metadata

runs = Table(
    "runs",
    metadata,
    Column("id", Id, primary_key=True),
    Column("corpus_id", BigInteger, nullable=False, index=True),
    Column("kind", Word, nullable=False),
    Column("state", Word, nullable=False, index=True),
    Column("started", Double, nullable=False),
    Column("finished", Double),
    Column("flow_run", Name),
    Column("error", LongText),
    Column("cancel_requested", Boolean, nullable=False, default=False),
    Column("progress", Json),
    Column("statuses", Json),
    sqlite_autoincrement=True,
)

events = Table(
    "events",
    metadata,
    Column("id", Id, primary_key=True),
    Column("corpus_id", BigInteger, nullable=False),
    Column("run_id", BigInteger, nullable=False),
    Column("time", Double, nullable=False),
    Column("sender", Name, nullable=False),
    Column("level", Integer, nullable=False),
    Column("message", LongText, nullable=False),
    Index("events_by_run", "run_id", "id"),
)

metrics = Table(
    "metrics",
    metadata,
    Column("track_id", BigInteger, primary_key=True, autoincrement=False),
    Column("name", Name, primary_key=True),
    Column("value", Double, nullable=False),
)
