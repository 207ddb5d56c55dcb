"""The saved definitions of datasets."""

import msgspec
from sqlalchemy import Connection, delete, insert, select

from corpusmill.datasets.definition import Definition
from corpusmill.errors import NotFoundError
from corpusmill.ledger.schema.exports import datasets


def all_datasets(connection: Connection) -> dict[str, Definition]:
    rows = connection.execute(select(datasets.c.name, datasets.c.definition).order_by(datasets.c.name))
    return {name: msgspec.convert(definition, Definition) for name, definition in rows}


def get(connection: Connection, name: str) -> Definition:
    found = all_datasets(connection)
    if name not in found:
        hint = f"There are: {', '.join(found)}." if found else "Save one with `corpusmill dataset add`."
        raise NotFoundError(f"No dataset is named {name!r}. {hint}")
    return found[name]


def save(connection: Connection, name: str, corpus_id: int, definition: Definition) -> None:
    remove(connection, name)
    connection.execute(insert(datasets).values(name=name, corpus_id=corpus_id, definition=definition))


def remove(connection: Connection, name: str) -> None:
    connection.execute(delete(datasets).where(datasets.c.name == name))
