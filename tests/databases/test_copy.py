from sqlalchemy import select

from corpusmill.api import properties, users
from corpusmill.ledger import schema
from corpusmill.ledger.database import open_ledger
from corpusmill.ledger.locks import corpus_lock
from support.databases import PASSWORD
from support.labelling import SUBJECT, Shelf, configure


def contents():
    with open_ledger().reading() as connection:
        tables = schema.whole().sorted_tables
        return {table.name: sorted(map(repr, connection.execute(select(table)))) for table in tables}


def fill(name):
    shelf = Shelf(name)
    for entry in ("a", "A", "😀"):
        shelf.add(entry, year=1999)
        shelf.suggest(entry, algebra=0.9)
    properties.set_property(name, "a", SUBJECT, "édité")
    users.add_key(name, "reviewer")


def test_a_ledger_goes_through_every_database_unchanged(postgres, mariadb, tmp_path, monkeypatch, cli):
    configure('[streams]\npipes.new = { events = "documentCreated", stream = "new" }')
    fill("first")
    for number, url in enumerate([postgres.fresh(), mariadb.fresh(), f"sqlite:///{tmp_path}/back.sqlite"]):
        before = contents()
        assert PASSWORD not in cli("ledger", "copy", url).out
        assert "not empty" in cli("ledger", "copy", url, code=2).err
        monkeypatch.setenv("CORPUSMILL_LEDGER__URL", url)
        assert contents() == before
        fill(f"more{number}")  # New rows are numbered after the copied ones.
    assert properties.get_properties("first", "a")["properties"][SUBJECT] == "édité"


def test_a_running_corpus_or_a_wrong_target_is_refused(postgres, tmp_path, cli):
    fill("first")
    with corpus_lock(open_ledger(), "first"):
        assert "Another run" in cli("ledger", "copy", f"sqlite:///{tmp_path}/x.sqlite", code=1).err
    assert "must start with" in cli("ledger", "copy", "ledger.db", code=2).err
    refusal = cli("ledger", "copy", postgres.url.replace(PASSWORD, "hunter2"), code=1).err
    assert "authentication failed" in refusal and "hunter2" not in refusal
