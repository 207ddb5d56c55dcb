import pandas
import pytest

from corpusmill.api.datasets import add_dataset, update_dataset
from corpusmill.api.exports import export
from support.databases import mariadb, postgres  # noqa: F401
from support.exported import files_in, ids_in
from support.labelling import SUBJECT, Shelf


@pytest.mark.parametrize("server", ["postgres", "mariadb"])
def test_exports_work_with_a_ledger_on_a_server(server, request, monkeypatch, tmp_path):
    monkeypatch.setenv("CORPUSMILL_LEDGER__URL", request.getfixturevalue(server).fresh())
    shelf = Shelf()
    shelf.add_all({entry: (entry, {SUBJECT: "x"}) for entry in ("a", "é😀", "gone")})
    add_dataset("Thèmes", "papers", tmp_path / "set", inputs=["import"], labels=[SUBJECT], min_docs=1)

    def export_all():
        export("papers", "import", tmp_path / "files")
        export("papers", "import", tmp_path / "table", format="parquet", where={SUBJECT: "x"})
        update_dataset("Thèmes")

    export_all()
    shelf.remove("gone")
    export_all()
    assert files_in(tmp_path / "files") == {"a.txt": b"a", "é😀.txt": "é😀".encode()}
    assert list(pandas.read_parquet(tmp_path / "table")["id"]) == ids_in(tmp_path / "set") == ["a", "é😀"]
