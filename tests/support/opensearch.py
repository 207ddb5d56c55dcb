"""A real OpenSearch on loopback."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import httpx
import pytest

from support.machines import free_port, require


def _link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


@pytest.fixture(scope="session")
def opensearch():
    """It does not run as root, so it gets a copy of itself and of Java that another user can read."""
    program = require("opensearch")
    java = shutil.which("java", path=Path(program).parent) or require("java")
    with tempfile.TemporaryDirectory(prefix="opensearch-") as name:
        folder, port = Path(name), free_port()
        for binary, copy in ((program, "server"), (java, "java")):
            shutil.copytree(
                Path(binary).resolve().parents[1], folder / copy, True, copy_function=_link_or_copy
            )
        for writable in ("", "server", "server/config", "server/logs", "server/plugins"):
            (folder / writable).mkdir(exist_ok=True)
            (folder / writable).chmod(0o777)
        settings = {
            "network.host": "127.0.0.1",
            "http.port": port,
            "transport.port": free_port(),
            "discovery.type": "single-node",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        environment = {
            "PATH": os.defpath,
            "OPENSEARCH_JAVA_HOME": str(folder / "java"),
            "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1",
            "OPENSEARCH_TMPDIR": name,
        }
        with (folder / "output").open("w") as output:
            server = subprocess.Popen(
                [folder / "server/bin/opensearch", *(f"-E{key}={value}" for key, value in settings.items())],
                env=environment,
                cwd=folder,
                stdout=output,
                stderr=output,
                user="nobody" if os.geteuid() == 0 else None,
            )
        try:
            url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 600
            while not _is_ready(url):
                assert server.poll() is None and time.monotonic() < deadline, (folder / "output").read_text()
                time.sleep(0.2)
            yield url
        finally:
            server.kill()
            server.wait()


def _is_ready(url):
    try:
        return httpx.get(f"{url}/_cluster/health?wait_for_status=yellow", trust_env=False).is_success
    except httpx.TransportError:
        return False
