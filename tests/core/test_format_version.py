"""What users have stored must open in every later release."""

import hashlib
import shutil

from sqlalchemy import create_engine, text

from corpusmill.ledger import versions

# When this fails, write a migration, raise FORMAT_VERSION and add its digest here. Never change an old one.
SCHEMAS = {"0001": "395fe34e3a1729c9"}


def test_the_tables_change_only_with_the_format_version():
    with create_engine("sqlite://").begin() as connection:
        versions.bring_up_to_date(connection)
        statements = connection.scalars(
            text("SELECT sql FROM sqlite_master WHERE sql NOT NULL ORDER BY name")
        )
        digest = hashlib.sha256("".join("".join(statements).split()).encode()).hexdigest()[:16]
    assert digest == SCHEMAS[versions.FORMAT_VERSION]


def test_an_older_ledger_is_migrated_when_it_is_opened(tmp_path, monkeypatch):
    migrations = shutil.copytree(versions.MIGRATIONS, tmp_path / "migrations")
    (migrations / "versions" / "next.py").write_text(
        f"from alembic import op\nrevision = '9999'\ndown_revision = {versions.FORMAT_VERSION!r}\n"
        "def upgrade(): op.execute('CREATE TABLE added (id INTEGER)')\n"
    )
    with create_engine("sqlite://").begin() as connection:
        versions.bring_up_to_date(connection)
        monkeypatch.setattr(versions, "MIGRATIONS", migrations)
        monkeypatch.setattr(versions, "FORMAT_VERSION", "9999")
        versions.bring_up_to_date(connection)
        assert versions.is_current(connection)
        assert connection.scalar(text("SELECT count(*) FROM added")) == 0
