import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import corpusmill
from corpusmill.flows.deployments import NAMES, WORK_POOL, Schedules, definitions, files
from support.corpora import SAMPLE_SERVICES, counts, write_files
from support.deployed import PrefectApi
from support.waiting import has_ended
from support.web import PATIENCE, Served, eventually

ROOT = Path(__file__).parents[2]


def test_the_files_are_those_that_the_definition_writes():
    assert {path: (ROOT / path).read_text() for path in files()} == files()


@pytest.mark.parametrize("wrong", [{"process": "at three"}, {"timezone": "Mars/Olympus"}])
def test_a_wrong_schedule_is_named(wrong):
    with pytest.raises(corpusmill.UsageError, match=f"{next(iter(wrong))} under"):
        definitions(Schedules(**wrong))


def test_an_existing_server_is_used_by_serve_and_by_a_work_pool(prefect, tmp_path, monkeypatch):
    server = PrefectApi(prefect.url, prefect.auth)
    with Served({"CORPUSMILL_SCHEDULES__PROCESS": "30 4 1 1 *"}) as served:
        assert f"{served.prefect_url}/api" == prefect.url
        server.deployment(NAMES[-1])
        assert server.deployment("process")["schedules"][0]["schedule"]["cron"] == "30 4 1 1 *"
        family = psutil.Process(served.process.pid).children(recursive=True)
        served.process.send_signal(signal.SIGINT)
        assert served.process.wait(PATIENCE) == 0
        eventually(lambda: all(has_ended(member.pid) for member in family))

    def command(*words):
        line = [sys.executable, "-m", "prefect", "--no-prompt", *words]
        finished = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE)
        assert finished.returncode == 0, finished.stdout + finished.stderr

    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    shutil.copy(ROOT / "prefect.yaml", tmp_path)
    command("work-pool", "create", WORK_POOL, "--type", "process", "--overwrite")
    command("deploy", "--all", "--prefect-file", str(ROOT / "deployments" / "export.yaml"))
    assert [name for name in NAMES if server.deployment(name)["work_pool_name"]] == ["export"]
    command("deploy", "--all")
    assert {server.deployment(name)["work_pool_name"] for name in NAMES} == {WORK_POOL}
    assert server.deployment("process")["parameter_openapi_schema"]["properties"]["source"]["description"]

    corpusmill.add_services(SAMPLE_SERVICES)
    source = write_files(tmp_path / "pooled", {"a.txt": "fine"})
    flow_run = server.start("process", source=str(source), services=["upper"], workers=1)
    command("worker", "start", "--pool", WORK_POOL, "--run-once")
    assert server.ending(flow_run) == "COMPLETED"
    assert corpusmill.report("pooled")["services"]["upper"] == counts(ok=1)
