"""The budget and the cache in an S3 bucket, as on a cluster without a shared disk."""

import os
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import s3fs

from corpusmill import UnavailableError
from corpusmill.enrichers import cache
from corpusmill.enrichers.budget import Budget, allowance_for
from corpusmill.service import Service
from support.enriching import configure

pytestmark = pytest.mark.skipif(not shutil.which("minio"), reason="minio is not installed")


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    host = "{}:{}".format(*address)
    for name, value in {
        "ACCESS_KEY_ID": "tester",
        "SECRET_ACCESS_KEY": "password",
        "ENDPOINT_URL": f"http://{host}",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    settings = {"ROOT_USER": "tester", "ROOT_PASSWORD": "password", "UPDATE": "off", "BROWSER": "off"}
    environment = os.environ | {f"MINIO_{name}": value for name, value in settings.items()}
    (tmp_path / "shared").mkdir()
    command = ["minio", "server", "--quiet", "--address", host, tmp_path]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), socket.create_connection(address):
                    break
                time.sleep(0.05)
            s3fs.S3FileSystem.clear_instance_cache()
            yield "s3://shared/calls"
        finally:
            s3fs.S3FileSystem.clear_instance_cache()
            server.kill()


def test_racing_workers_spend_exactly_the_budget_and_share_replies(bucket):
    configure(f'[calls]\nfolder = "{bucket}"\nmonthly_budget = 25')
    allowance = allowance_for(Service(name="api", version="1", kind="enricher", provider={}, paid=True))

    def spend(_):
        budget, made = Budget("api", allowance), 0
        with pytest.raises(UnavailableError, match="has spent its budget"):
            while budget.take():
                made += 1
        return made

    with ThreadPoolExecutor(4) as workers:
        assert sum(workers.map(spend, range(4))) == 25
    cache.Cache("api", allowance).put("abcdef", {"labels": []})
    assert cache.Cache("api", allowance).get("abcdef") == {"labels": []}
    assert cache.clear() == 1
