"""Stores on loopback: real MinIO, real WebDAV (rclone), and a stand-in for Dropbox.

Each fixture gives a `Store`. Import those you need into a test module, with `store` to run on all.
"""

import os
import shutil
import socket
import subprocess
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field

import httpx
import pytest

from corpusmill.store.filesystems import open_place
from support.dropbox_stand_in import DropboxStandIn

USER, SECRET = "test-user-name", "test-secret-4f9c2a"


@dataclass
class Store:
    url: str
    settings: dict = field(default_factory=dict)
    server: object = None

    @property
    def environment(self):
        """The variables with which a process reaches the store."""
        prefix = f"CORPUSMILL_STORAGE__{self.url.partition(':')[0].upper()}__"
        values = {"url": self.url, **self.settings} if self.settings else {}
        return {prefix + name.upper(): value for name, value in values.items()}

    def fresh(self, monkeypatch):
        """A new, empty place in the store, which this process can reach."""
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)
        return f"{self.url}/{uuid.uuid4().hex[:8]}"


def put(url, files):
    filesystem, root = open_place(url)
    filesystem.pipe({f"{root}/{name}": data for name, data in files.items()})


def _free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


@contextmanager
def _serving(command, ready_url, environment=None):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, env={**os.environ, **(environment or {})}, **quiet)
    try:
        deadline = time.monotonic() + 120
        while not _answers(ready_url):
            assert process.poll() is None and time.monotonic() < deadline, f"{command[0]} did not start"
            time.sleep(0.1)
        yield process
    finally:
        process.kill()
        process.wait()


def _answers(url):
    try:
        return httpx.get(url, trust_env=False).status_code < 500
    except httpx.TransportError:
        return False


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    address, folder = _free_address(), tmp_path_factory.mktemp("minio")
    (folder / "data" / "corpora").mkdir(parents=True)
    environment = {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": SECRET, "MINIO_UPDATE": "off"}
    environment |= {"MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off", "HOME": str(folder)}
    command = ["minio", "server", "--quiet", "--address", address, str(folder / "data")]
    with _serving(command, f"http://{address}/minio/health/cluster", environment) as process:
        yield Store("s3://corpora", {"endpoint": f"http://{address}", "key": USER, "secret": SECRET}, process)


@pytest.fixture(scope="session")
def webdav(tmp_path_factory):
    address, folder = _free_address(), tmp_path_factory.mktemp("webdav")
    command = ["rclone", "serve", "webdav", str(folder), "--addr", address, "--config", os.devnull]
    with _serving([*command, "--user", USER, "--pass", SECRET], f"http://{address}/") as process:
        yield Store(f"webdav://{address}", {"username": USER, "password": SECRET}, process)


@pytest.fixture(scope="session")
def dropbox():
    with DropboxStandIn(USER, SECRET) as server:
        yield Store(
            "dropbox://Corpora", {"endpoint": server.url, "key": USER, "refresh_token": SECRET}, server
        )


@pytest.fixture
def local(tmp_path):
    return Store(str(tmp_path))


@pytest.fixture(params=["local", "minio", "webdav", "dropbox"])
def store(request):
    return request.getfixturevalue(request.param)
