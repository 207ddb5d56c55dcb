"""Copy every table of one ledger into another, whatever their databases."""

from collections.abc import Callable, Iterator
from typing import Any

from sqlalchemy import Connection, Table, func, insert, select, text

from corpusmill.errors import CorpusmillError, UsageError
from corpusmill.ledger import schema
from corpusmill.ledger.database import Ledger

_ROWS_AT_ONCE = 2000


def copy(source: Ledger, target: Ledger, progress: Callable[[str, int, int], None]) -> dict[str, int]:
    """One state of the source, in one transaction of the target. Returns each table's number of rows."""
    tables = schema.whole().sorted_tables
    with source.reading() as reading, target.writing() as writing:
        if any(_count(writing, table) for table in tables):
            raise UsageError(f"The ledger at {target.place} is not empty. Name a new database.")
        counts = {table.name: _count(reading, table) for table in tables}
        done, total = 0, sum(counts.values())
        for table in tables:
            for rows in _pages(reading, table):
                writing.execute(insert(table), rows)
                done += len(rows)
                progress("copy", done, total)
            if (copied := _count(writing, table)) != counts[table.name]:
                raise CorpusmillError(
                    f"{table.name} has {counts[table.name]:,} rows, but {copied:,} arrived. Nothing was kept."
                )
            _continue_numbering(writing, table)
    return counts


def _count(connection: Connection, table: Table) -> int:
    return connection.execute(select(func.count()).select_from(table)).scalar_one()


def _pages(connection: Connection, table: Table) -> Iterator[list[dict[str, Any]]]:
    result = connection.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE))
    with result:
        for page in result.partitions():
            yield [row._asdict() for row in page]


def _continue_numbering(connection: Connection, table: Table) -> None:
    """The other databases go on after the highest id by themselves."""
    column = table.autoincrement_column
    if connection.dialect.name == "postgresql" and column is not None:
        connection.execute(
            text("SELECT setval(pg_get_serial_sequence(:table, :column), :last)"),
            {"table": table.name, "column": column.name, "last": connection.scalar(func.max(column))},
        )
