"""The flow, scheduler, workers, S3 and PostgreSQL, each on a machine with a data folder of its own."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import distributed
import pytest

from support.corpora import SAMPLE_SERVICES, counts
from support.dask_cluster import DaskCluster
from support.databases import PASSWORD, serving_postgres
from support.machines import Network, serving_minio
from support.stores import SECRET

PAPER = r"\documentclass{article}\begin{document}\section{One} Groups act on set %d.\end{document}"
UPLOAD = f"""
from corpusmill.store.filesystems import open_place
filesystem, root = open_place("s3://corpora/papers")
filesystem.pipe({{f"{{root}}/{{n}}/{{n}}.tex": ({PAPER!r} % n).encode() for n in range(24)}})
"""


class Site(ExitStack):
    def build(self, folder):
        self.data = folder / "data"
        self.data.mkdir()
        self.network = self.enter_context(Network(self.data))
        self.desk = self.network.add()
        _, self.storage = self.enter_context(serving_minio(self.data / "minio", self.network.add()))
        ledger = self.enter_context(serving_postgres(self.network.add()))
        security = distributed.Security.temporary()
        tls = folder / "tls.pem"
        tls.write_text(security.tls_client_cert + security.tls_client_key)
        self.cluster = self.enter_context(DaskCluster(self.data, self.network.add(), tls))
        self.settings = {
            "CORPUSMILL_HOME": str(self.data / "home"),
            "CORPUSMILL_LEDGER__URL": ledger.url,
            "CORPUSMILL_STORE__URL": "s3://corpora/packs",
            "CORPUSMILL_PREFECT__HOST": self.desk.host,
            "CORPUSMILL_CLUSTER__SCHEDULER": self.cluster.address,
            "CORPUSMILL_CLUSTER__TLS_CA_FILE": str(tls),
            "CORPUSMILL_CLUSTER__TLS_CERT": str(tls),
            **self.storage,
        }

    def python(self, *arguments, code=0, **settings):
        command = [*self.desk.prefix, sys.executable, *map(str, arguments)]
        done = subprocess.run(
            command, env=os.environ | self.settings | settings, capture_output=True, text=True
        )
        assert done.returncode == code, done.stdout + done.stderr
        assert not any(secret in done.stdout + done.stderr for secret in (SECRET, PASSWORD))
        return done

    def cli(self, *arguments, **options):
        return self.python("-m", "corpusmill", *arguments, **options)


@pytest.fixture
def site(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with Site() as built:
        built.build(tmp_path)
        yield built


def test_the_main_job_and_a_users_service(site):
    workers = [
        site.cluster.add_worker(machine=site.network.add(), environment=site.storage) for _ in range(2)
    ]
    site.python("-c", UPLOAD)
    shutil.copy(SAMPLE_SERVICES, site.desk.path(site.data / "mine.py"))
    site.cli("service", "add", site.data / "mine.py")
    for worker in workers:
        worker.wait()

    services = [word for name in ("wordcount", "ngrams", "length") for word in ("--service", name)]
    report = json.loads(site.cli("run", "s3://corpora/papers", *services, "--json").stdout)
    ran = ("import", "xhtml", "tei", "wordcount", "ngrams", "upper", "length")
    assert report["services"] == dict.fromkeys(ran, counts(ok=24))
    assert "Groups act on set 7." in site.cli("show", "papers", "xhtml", "7").stdout
    look = "import corpusmill as c; print(c.open_resource('papers', 'ngrams')['groups act'])"
    look += "; print(c.timing_frame('papers', 'xhtml').worker.nunique())"
    assert site.python("-c", look).stdout.split() == ["24", "2"]

    checks = {check["name"]: check for check in json.loads(site.cli("doctor", "--json").stdout)["checks"]}
    assert [worker["slots"] for worker in checks["cluster"]["workers"]] == [1, 1]
    without_tls = {"CORPUSMILL_CLUSTER__TLS_CA_FILE": "", "CORPUSMILL_CLUSTER__TLS_CERT": ""}
    assert "cannot be used" in site.cli("doctor", code=1, **without_tls).stdout

    # The usual first mistake: packs in the home folder, which the workers do not have.
    mistake = site.cli("run", "s3://corpora/papers", "--name", "local", code=1, CORPUSMILL_STORE__URL="")
    assert "Every worker must reach the pack store" in mistake.stderr
    assert list(site.data.iterdir()) == []
