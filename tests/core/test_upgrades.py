"""Trial, diff, rollback, gc, check and purge."""

import pytest
from sqlalchemy import text

import corpusmill
from corpusmill.ledger.database import open_ledger
from support.corpora import counts, write_files

pytestmark = pytest.mark.usefixtures("prefect")

SECOND_VERSION = """
from corpusmill import converter

@converter(name="upper", version="0.2", output="text/plain")
def upper(doc):
    if "b" in doc.text:
        doc.error("letter", "b")
    return doc.text.title() + "!"
"""


def run():
    return corpusmill.run("notes", services=["length"])


def cells(summary):
    return {(cell["before"], cell["after"]): cell["entries"] for cell in summary["matrix"]}


def outputs():
    return {
        (service, row["name"]): corpusmill.show("notes", service, row["name"])
        for service in ("import", "upper", "length")
        for row in corpusmill.report("notes", service, entries=True)["rows"]
    }


@pytest.fixture
def source(tmp_path, services):
    folder = write_files(tmp_path / "notes", {"a.txt": "aa", "b.txt": "bb", "c.txt": "warning old x"})
    corpusmill.run(folder, services=["length"])
    (tmp_path / "second.py").write_text(SECOND_VERSION)
    return folder


def test_trial_then_upgrade_then_diff_then_rollback(tmp_path, source, cli, calls):
    before = outputs()
    expected = {("ok", "ok"): ["a.txt"], ("ok", "error"): ["b.txt"], ("warning", "ok"): ["c.txt"]}
    trial = cli.json("trial", "notes", tmp_path / "second.py")
    assert cells(trial) == expected
    assert "ok       error" in cli("trial", "notes", tmp_path / "second.py").out
    assert outputs() == before

    cli("service", "add", tmp_path / "second.py")
    assert corpusmill.report("notes")["services"]["length"] == counts(queued=3)
    run()
    for arguments in ([], ["0.1", "v0.2"], [1, 2]):
        diff = cli.json("diff", "notes", "upper", *arguments)
        assert cells(diff) == expected
    assert [(row["what"], row["entries"]) for row in diff["gained"] + diff["lost"]] == [
        ("b", ["b.txt"]),
        ("x", ["c.txt"]),
    ]
    assert "error:letter:b" in cli("diff", "notes", "upper").out
    assert "-AA\n+Aa!\n" in cli("diff", "notes", "upper", "--entry", "a.txt").out

    cli("rollback", "notes")
    assert outputs() == before
    assert run()["run"] is None
    cli("gc", "notes")
    assert outputs() == before
    assert "gc" in cli("rollback", "notes", 2, code=2).err

    write_files(source, {"a.txt": "changed"})
    run()
    assert [corpusmill.show("notes", "upper", entry).text for entry in ("a.txt", "b.txt")] == [
        "Changed!",
        "BB",
    ]


def test_rollback_keeps_the_result_of_a_document_that_has_changed_since(tmp_path, source):
    corpusmill.add_services(tmp_path / "second.py")
    write_files(source, {"a.txt": "changed"})
    run()
    assert corpusmill.rollback("notes")["services"]["length"] == counts(ok=3)
    assert [corpusmill.show("notes", "upper", entry).text for entry in ("a.txt", "b.txt")] == [
        "Changed!",
        "BB",
    ]


def test_check_queues_what_a_damaged_pack_held_and_mends_counters(source, home, cli):
    before = outputs()
    assert "intact" in cli("check", "notes").out
    with open_ledger().writing() as connection:
        connection.execute(text("UPDATE counters SET documents = 7 WHERE name = 'old'"))
    for pack in home.glob("packs/*/*.parquet"):
        pack.write_bytes(pack.read_bytes()[:50])
    assert "corpusmill check" in cli("show", "notes", "upper", "a.txt", code=1).err
    result = cli.json("check", "notes")
    assert (result["damaged"], result["recounted"]) == ({"import": 3, "upper": 3, "length": 3}, ["upper"])
    run()
    assert {key: shown.text for key, shown in outputs().items()} == {key: s.text for key, s in before.items()}
    assert corpusmill.report("notes", "upper", "warning")["rows"] == [
        {"name": "old", "documents": 1, "messages": 1}
    ]


def test_purge_leaves_no_trace_and_the_document_does_not_return(tmp_path, home, cli):
    import pyarrow.parquet as pq

    source = write_files(tmp_path / "notes", {"kept.txt": "Plain words.", "private.txt": "Xyzzy one."})
    cli("run", source)
    write_files(source, {"private.txt": "Xyzzy two."})
    cli("run", source)
    cli("purge", "notes", "private.txt")
    write_files(source, {"private.txt": "Xyzzy three."})
    assert cli.json("run", source)["services"]["ngrams"] == counts(ok=1)
    assert "plain words" in corpusmill.open_resource("notes", "ngrams")
    assert "xyzzy" not in corpusmill.open_resource("notes", "ngrams")
    for path in [*home.glob("ledger.sqlite*"), *home.glob("packs/**/*")]:
        if path.is_file():
            data = (
                str(pq.read_table(path).to_pylist()).encode()
                if path.suffix == ".parquet"
                else path.read_bytes()
            )
            assert b"xyzzy" not in data.lower(), path
            assert b"private" not in data, path
    assert cli.json("run", source)["run"] is None


def test_a_rerun_of_the_import_reads_the_files_again(tmp_path, cli, services):
    cli("run", write_files(tmp_path / "notes", {"a.txt": "One.", "b.txt": "Two."}), "--service", "upper")
    report = cli.json("rerun", "notes", "import", "--entry", "a.txt")
    assert (report["queued"], report["services"]) == (1, {"import": counts(ok=2), "upper": counts(ok=2)})
    progress = cli.json("runs", "notes")["rows"][0]["progress"]
    assert {step: counted["done"] for step, counted in progress.items()} == {"import": 1, "upper": 1}
