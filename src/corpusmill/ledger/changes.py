"""The change log, from which an index learns which documents to look at again."""

from collections.abc import Collection, Iterator

import msgspec
from sqlalchemy import Connection, func, insert, select

from corpusmill.ledger.database import Change
from corpusmill.ledger.schema.core import changes

PROPERTIES = ":properties"
"""The topic of changes to properties. Every other topic is a service's name."""

_PAGE = 100


def record(change: Change, topic: str, ids: Collection[int]) -> None:
    if ids:
        change.connection.execute(
            insert(changes),
            {
                "corpus_id": change.corpus_id,
                "number": change.number,
                "topic": topic,
                "documents": msgspec.msgpack.encode(sorted(ids)),
            },
        )


def latest(connection: Connection, corpus_id: int, topics: Collection[str]) -> int:
    """The number of the last change to any of the topics, or 0."""
    query = select(changes.c.number).where(changes.c.corpus_id == corpus_id, changes.c.topic.in_(topics))
    return connection.scalar(query.order_by(changes.c.number.desc()).limit(1)) or 0


def since(
    connection: Connection, corpus_id: int, number: int, topics: Collection[str]
) -> Iterator[tuple[int, str, list[int]]]:
    """Number, topic and document ids of each later change, in commit order. Numbers can repeat."""
    wanted = (changes.c.corpus_id == corpus_id, changes.c.topic.in_(topics))
    while True:
        next_numbers = select(changes.c.number).where(*wanted, changes.c.number > number)
        page = next_numbers.order_by(changes.c.number).limit(_PAGE).subquery()
        last = connection.scalar(select(func.max(page.c.number)))
        if last is None:
            return
        query = select(changes).where(*wanted, changes.c.number.between(number + 1, last))
        for row in connection.execute(query.order_by(changes.c.number, changes.c.id)).all():
            yield row.number, row.topic, msgspec.msgpack.decode(row.documents)
        number = last
