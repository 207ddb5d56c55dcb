"""The ledger's format version, which is the revision of its newest Alembic migration."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, insert, inspect, select

from corpusmill.errors import CorpusmillError
from corpusmill.ledger import schema
from corpusmill.ledger.schema.base import MYSQL

FORMAT_VERSION = "0001"
MIGRATIONS = Path(__file__).parent / "migrations"

_stamp = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def _stored_version(connection: Connection) -> str | None:
    return connection.scalar(select(_stamp)) if inspect(connection).has_table(_stamp.name) else None


def is_current(connection: Connection) -> bool:
    return _stored_version(connection) == FORMAT_VERSION


def bring_up_to_date(connection: Connection) -> None:
    """Create a new ledger's tables, or migrate an older one's."""
    with _alone(connection):
        _migrate(connection, _stored_version(connection))


@contextmanager
def _alone(connection: Connection) -> Iterator[None]:
    """Processes that start together take turns. On SQLite, the transaction sees to that."""
    if connection.dialect.name in MYSQL:
        connection.exec_driver_sql("SELECT GET_LOCK('corpusmill format', 3600)")
        try:
            yield
            # The lock is not the transaction's, so the next process could otherwise miss the stamp.
            connection.exec_driver_sql("COMMIT")
        finally:
            connection.exec_driver_sql("SELECT RELEASE_LOCK('corpusmill format')")
        return
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('corpusmill format'))")
    yield


def _migrate(connection: Connection, version: str | None) -> None:
    if version is None:
        schema.whole().create_all(connection)
        _stamp.create(connection, checkfirst=True)
        connection.execute(insert(_stamp).values(version_num=FORMAT_VERSION))
    elif version > FORMAT_VERSION:
        raise CorpusmillError(
            f"The ledger has format {version}, and this corpusmill knows formats up to {FORMAT_VERSION}. "
            "Upgrade corpusmill."
        )
    elif version < FORMAT_VERSION:
        from alembic import command, config

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(settings, FORMAT_VERSION)
