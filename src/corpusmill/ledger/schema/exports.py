"""What exports have written, where runs write their outputs, and the named datasets."""

from sqlalchemy import BigInteger, Column, Table

from corpusmill.ledger.schema.base import KEPT, Json, LongText, Name, metadata

# The columns of `ledger.deliveries.Delivery`, under the digest of the export's destination, corpus, service
# and format. The column is not `document_id`, since a purged document's files have yet to be removed.
deliveries = Table(
    "deliveries",
    metadata,
    Column("export", BigInteger, primary_key=True, autoincrement=False),
    Column("document", BigInteger, primary_key=True, autoincrement=False),
    Column("source", BigInteger, nullable=False),
    Column("output", BigInteger, nullable=False),
    Column("stamp", BigInteger, nullable=False),
    Column("files", LongText, nullable=False),
    Column("corpus_id", BigInteger, nullable=False),
    info=KEPT,
    sqlite_with_rowid=False,
)

# Folders of outputs, which no import reads. They belong to no corpus, so that every one leaves them out.
output_places = Table(
    "output_places",
    metadata,
    Column("digest", BigInteger, primary_key=True, autoincrement=False),
    Column("url", LongText, nullable=False),
)

datasets = Table(
    "datasets",
    metadata,
    Column("name", Name, primary_key=True),
    Column("corpus_id", BigInteger, nullable=False),
    Column("definition", Json, nullable=False),
    info=KEPT,
)
