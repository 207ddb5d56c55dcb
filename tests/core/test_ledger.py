import pytest
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test
from sqlalchemy import text

from corpusmill.errors import CorpusmillError, LockedError
from corpusmill.ledger.database import Ledger, open_ledger
from corpusmill.ledger.locks import corpus_lock
from support.ledger_machine import LedgerMachine


def test_invariants_hold_through_random_histories():
    run_state_machine_as_test(LedgerMachine, settings=settings(max_examples=40, stateful_step_count=30))


def test_a_corpus_has_one_writer():
    ledger = open_ledger()
    with corpus_lock(ledger, "one"), corpus_lock(ledger, "other"), pytest.raises(LockedError, match="one"):
        corpus_lock(ledger, "one").__enter__()
    with corpus_lock(ledger, "one"):
        pass


def test_a_newer_format_is_refused(home):
    with open_ledger().writing() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(CorpusmillError, match="Upgrade corpusmill"):
        Ledger(f"sqlite:///{home}/ledger.sqlite")


def test_a_file_that_is_no_ledger_is_named(home, cli):
    (home / "ledger.sqlite").write_text("not a database" * 100)
    assert "ledger.sqlite" in cli("report", code=1).err


def test_a_home_whose_name_looks_quoted(tmp_path, monkeypatch, cli):
    monkeypatch.setenv("CORPUSMILL_HOME", str(tmp_path / "my%20home?x"))
    assert cli.json("report") == {"rows": []}
    assert (tmp_path / "my%20home?x" / "ledger.sqlite").exists()
