"""Runs that `serve` does in the background, and saved pipelines."""

from sqlalchemy import BigInteger, Column, Double, Table

from corpusmill.ledger.schema.base import Json, LongText, Name, Word, metadata

# A job can begin before its corpus exists, and go on after its flow, so it has a state of its own.
jobs = Table(
    "jobs",
    metadata,
    Column("run_id", BigInteger, primary_key=True, autoincrement=False),
    Column("corpus_id", BigInteger, nullable=False),
    Column("corpus", Name, nullable=False),
    Column("state", Word, nullable=False, index=True),
    Column("user_name", Name, nullable=False),
    Column("server", Name, nullable=False),
    Column("result", Json),
)

pipelines = Table(
    "pipelines",
    metadata,
    Column("name", Name, primary_key=True),
    Column("description", LongText, nullable=False),
    Column("services", Json, nullable=False),
    Column("author", Name, nullable=False),
    Column("updated", Double, nullable=False),
)
