"""Running clusters and cluster classes, on this machine."""

import asyncio

import distributed
import pytest

import corpusmill
from corpusmill.tasks import preflight
from support.corpora import counts, write_files
from support.dask_cluster import DaskCluster
from support.machines import free_port

pytestmark = pytest.mark.usefixtures("prefect")

SERVICES = """
import os
from corpusmill import converter

@converter(output="text/plain", needs={"GPU": 1})
def on_gpu(doc):
    return os.environ.get("WORKER_KIND", "local")
"""
ADAPTIVE = """
[cluster]
kind = "distributed.LocalCluster"
maximum_workers = 2
[cluster.options]
n_workers = 0
threads_per_worker = 1
processes = false
protocol = "tcp://"
host = "127.0.0.1"
dashboard_address = "127.0.0.1:0"
worker_dashboard_address = "127.0.0.1:0"
resources = { GPU = 1 }
"""


@pytest.fixture
def source(tmp_path):
    (tmp_path / "mine.py").write_text(SERVICES)
    corpusmill.add_services(tmp_path / "mine.py")
    return write_files(tmp_path / "notes", {f"{n}.txt": "text" for n in range(8)})


def outputs():
    return {corpusmill.show("notes", "on_gpu", f"{n}.txt").text for n in range(8)}


def test_a_service_runs_only_where_its_resources_are_and_an_odd_worker_is_found(source, tmp_path, cli):
    with DaskCluster(tmp_path / "cluster") as cluster:
        run = ("run", source, "--service", "on_gpu", "--scheduler", cluster.address)
        cluster.add_worker(environment={"WORKER_KIND": "plain"}).wait()
        assert "no worker has them" in cli(*run, code=1).err
        gpu = cluster.add_worker("--resources", "GPU=1", environment={"WORKER_KIND": "gpu"}).wait()
        cli(*run)
        assert outputs() == {"gpu"}

        gpu.stop()
        older = {"sitecustomize.py": "import corpusmill\ncorpusmill.__version__ = '0.0.1'"}
        cluster.add_worker(environment={"PYTHONPATH": str(write_files(tmp_path / "older", older))}).wait()
        write_files(source, {"new.txt": "text"})
        assert "It has corpusmill 0.0.1" in cli(*run, code=1).err
        assert corpusmill.report("notes")["documents"] == 8


def test_a_cluster_class_scales_up_from_nothing_and_ends_with_the_run(source, home):
    (home / "corpusmill.toml").write_text(ADAPTIVE)
    assert corpusmill.run(source, services=["on_gpu"])["services"]["on_gpu"] == counts(ok=8)
    assert not [s for s in distributed.Scheduler._instances if s.status.name != "closed"]


def test_a_client_of_the_users_own_is_left_alone(source, tmp_path, cli, monkeypatch):
    with DaskCluster(tmp_path / "cluster") as cluster, distributed.Client(cluster.address) as client:
        corpusmill.run(source, services=["on_gpu"])
        assert outputs() == {"local"} and distributed.get_client() is client

        monkeypatch.setenv("CORPUSMILL_CLUSTER__PATIENCE", "0.5")
        refusal = cli("rerun", "notes", "on_gpu", "--scheduler", cluster.address, code=1).err
        assert "Waiting for the cluster's first worker" in refusal and "has had no worker" in refusal


@pytest.mark.parametrize(
    ("settings", "code", "cause"),
    [
        ("scheduler = 'carrier-pigeon://127.0.0.1:1'", 1, "cannot be used"),
        ("scheduler = 'tls://127.0.0.1:1'\ntls_ca_file = 'nothing.pem'", 2, "tls_ca_file must name a file"),
        ("kind = 'distributed.LocalCluster'\nmaximum_workers = 1\nminimum_workers = 2", 2, "minimum_workers"),
    ],
)
def test_wrong_settings_are_named(source, home, cli, settings, code, cause):
    (home / "corpusmill.toml").write_text(f"[cluster]\n{settings}")
    assert cause in cli("run", source, "--service", "on_gpu", code=code).err


def test_a_worker_must_reach_the_source_and_prefect(tmp_path, prefect):
    def obstacle(**changed):
        return asyncio.run(preflight.find_obstacle(demands._replace(**changed)))

    demands = preflight.Demands(preflight.versions(), {}, str(tmp_path), [str(tmp_path)], prefect.url)
    assert obstacle() is None
    assert "reach the source" in obstacle(sources=[str(tmp_path / "elsewhere")])
    assert "prefect.host" in obstacle(prefect_url=f"http://127.0.0.1:{free_port()}/api")
    assert "Prefect 3" in obstacle(versions={**demands.versions, "Prefect": "2.0"})
