"""Many rows at a time, at the driver's speed."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Select, Table, bindparam

from corpusmill.ledger.schema.base import MYSQL

Item = TypeVar("Item")

# Below every database's limit on the parameters of one statement.
_KEYS_PER_QUERY = 10_000
_ROWS_PER_INSERT = 500


def chunks(items: Sequence[Item], size: int = _KEYS_PER_QUERY) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _placeholder(connection: Connection) -> str:
    return "?" if connection.dialect.paramstyle == "qmark" else "%s"


def insert_rows(connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
    """Insert tuples of the table's first columns. The values go to the driver as they are."""
    if not rows:
        return
    quote = connection.dialect.identifier_preparer.quote
    names = [quote(column.name) for column in table.columns][: len(rows[0])]
    insert = f"INSERT INTO {quote(table.name)} ({', '.join(names)}) VALUES "
    marks = f"({', '.join([_placeholder(connection)] * len(names))})"
    if connection.dialect.name in MYSQL:
        # Its driver joins rows by itself, into statements within the server's size limit.
        connection.exec_driver_sql(insert + marks, list(map(tuple, rows)))
        return
    # With a statement for each row, the driver would queue for the interpreter's lock each time.
    for chunk in chunks(rows, _ROWS_PER_INSERT):
        connection.exec_driver_sql(
            insert + ", ".join([marks] * len(chunk)), tuple(chain.from_iterable(chunk))
        )


def delete_rows(connection: Connection, table: Table, keys: Sequence[tuple[Any, ...]]) -> None:
    """Delete by primary key."""
    if keys:
        quote = connection.dialect.identifier_preparer.quote
        test = " AND ".join(f"{quote(key.name)} = {_placeholder(connection)}" for key in table.primary_key)
        connection.exec_driver_sql(f"DELETE FROM {quote(table.name)} WHERE {test}", list(keys))


def select_in(
    connection: Connection, query: Select[*tuple[Any, ...]], column: ColumnElement[Any], keys: Sequence[Any]
) -> Iterator[Any]:
    """The query's rows whose column is one of the keys."""
    among = query.where(column.in_(bindparam("keys", expanding=True)))
    for chunk in chunks(keys):
        yield from connection.execute(among, {"keys": chunk}).all()


def select_by_id(
    connection: Connection, query: Select[*tuple[Any, ...]], column: ColumnElement[Any], ids: Sequence[int]
) -> list[Any]:
    """Like `select_in`. Ids mostly come in runs, which a range reads several times faster."""
    if not ids:
        return []
    low, high = min(ids), max(ids)
    if high - low > 2 * len(ids):
        return list(select_in(connection, query, column, ids))
    wanted = set(ids)
    position = list(query.selected_columns).index(column)
    rows = connection.execute(query.where(column.between(low, high))).all()
    return [row for row in rows if row[position] in wanted] if high - low >= len(wanted) else list(rows)


def number_of(connection: Connection, query: Select[Any]) -> int | None:
    """The first row's only value. MySQL gives a sum as a decimal."""
    value = connection.scalar(query)
    return None if value is None else int(value)
