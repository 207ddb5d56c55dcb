"""Who may use the pages and the REST API."""

from sqlalchemy import BigInteger, Column, Double, Table

from corpusmill.ledger.schema.base import Id, Name, Word, metadata

users = Table(
    "users",
    metadata,
    Column("name", Name, primary_key=True),
    Column("role", Word, nullable=False),
    Column("created", Double, nullable=False),
)

# Keys, sign-in links and sessions. Only the secret's SHA-256 is kept.
credentials = Table(
    "credentials",
    metadata,
    Column("id", Id, primary_key=True),
    Column("kind", Word, nullable=False),
    Column("digest", Name, nullable=False, unique=True),
    Column("hint", Word, nullable=False),
    Column("user_name", Name, nullable=False, index=True),
    Column("role", Word, nullable=False),
    # The key that a session was opened with, and ends with.
    Column("parent", BigInteger),
    Column("created", Double, nullable=False),
    Column("expires", Double),
    sqlite_autoincrement=True,
)
