"""Aggregators' published resources, and the parts that each was made of."""

from sqlalchemy import BigInteger, Column, Table

from corpusmill.ledger.schema.base import Blob, metadata

# The columns of `ledger.resources.Published`, which describes them.
resources = Table(
    "resources",
    metadata,
    Column("track_id", BigInteger, primary_key=True, autoincrement=False),
    Column("code", BigInteger, nullable=False),
    Column("as_of", BigInteger, nullable=False),
    Column("parts", BigInteger, nullable=False),
    Column("manifest", Blob, nullable=False),
)

resource_members = Table(
    "resource_members",
    metadata,
    Column("track_id", BigInteger, primary_key=True, autoincrement=False),
    Column("document_id", BigInteger, primary_key=True, autoincrement=False),
    Column("digest", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)
