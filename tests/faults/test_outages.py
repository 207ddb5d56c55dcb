"""What a run stands on goes away, fills up or is damaged."""

import shutil
from contextlib import closing, suppress

import pytest

import corpusmill
from corpusmill.api import runs
from support.databases import postgres  # noqa: F401
from support.disturbing import TEXTS
from support.machines import Machine, require, serving_minio
from support.waiting import wait_until


@pytest.fixture
def database(postgres, job, monkeypatch):  # noqa: F811
    monkeypatch.setenv("CORPUSMILL_LEDGER__URL", postgres.fresh())
    return postgres.server


def test_the_database_is_away(job, undisturbed, database):
    job.start_and_hold(CORPUSMILL_LEDGER__PATIENCE="2")
    database.stop()
    job.release()
    job.ends(1, "The ledger at")
    database.start()
    job.has_stopped("crashed", besides=[database])
    job.finishes_as(undisturbed)


def test_a_run_outlasts_a_restart_of_the_database(job, undisturbed, database):
    (job.folder / "gate").write_text("1")
    job.start()
    wait_until(lambda: job.calls.total() == 2)
    database.stop()
    database.start()
    job.release()
    job.ends(0)
    job.has_stopped("completed", besides=[database])
    job.finishes_as(undisturbed, repeats=0)


def test_the_store_is_away(job, undisturbed, tmp_path, monkeypatch):
    with serving_minio(tmp_path / "minio") as (server, environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("CORPUSMILL_STORE__URL", "s3://corpora/packs")
        job.start_and_hold(AWS_MAX_ATTEMPTS="1")
        server.stop()
        job.release()
        job.ends(1, "cannot be reached")
        server.start()
        job.has_stopped("failed", besides=[server])
        job.finishes_as(undisturbed)


def test_the_disk_of_ledger_and_packs_is_full(job, undisturbed, home):
    require("unshare")
    with closing(Machine("", home, size="16m")) as machine:
        disk, prefix = machine.path(home), [word for word in machine.prefix if word != "--net"]
        shutil.copytree(home, disk, dirs_exist_ok=True)
        job.start_and_hold(prefix=prefix)
        with suppress(OSError):
            (disk / "ballast").write_bytes(bytes(16 << 20))
        job.release()
        job.ends(1)
        assert "No space left" in job.errors or "disk is full" in job.errors
        (disk / "ballast").unlink()
        shutil.copytree(disk, home, dirs_exist_ok=True)
    job.has_stopped(runs.list_runs("notes")[0].state)
    job.finishes_as(undisturbed)


def test_a_pack_is_truncated(job, undisturbed, home):
    job.start_and_hold()
    pack = min(home.glob("packs/*/*.parquet"), key=lambda path: path.stat().st_mtime_ns)
    pack.write_bytes(pack.read_bytes()[: job.random.randrange(pack.stat().st_size)])
    job.release()
    job.ends(1, "corpusmill check")
    job.has_stopped("failed")
    assert corpusmill.check("notes")["damaged"] == {"import": len(TEXTS)}
    job.finishes_as(undisturbed)
