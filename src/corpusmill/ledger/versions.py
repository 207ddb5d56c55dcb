"""The ledger's format version, which is the revision of its newest Alembic migration."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, insert, inspect, select

from corpusmill.errors import CorpusmillError
from corpusmill.ledger import schema

FORMAT_VERSION = "0001"
MIGRATIONS = Path(__file__).parent / "migrations"

_stamp = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def _stored_version(connection: Connection) -> str | None:
    return connection.scalar(select(_stamp)) if inspect(connection).has_table(_stamp.name) else None


def is_current(connection: Connection) -> bool:
    return _stored_version(connection) == FORMAT_VERSION


def bring_up_to_date(connection: Connection) -> None:
    """Create a new ledger's tables, or migrate an older one's."""
    version = _stored_version(connection)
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
