"""The main job with its source and packs on S3 (MinIO, on this machine) beside the same on the local disk.

Usage: on_s3.py FOLDER_OF_PAPERS [COPIES]
"""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from main_job import WORKERS, copy_distinct
from measuring import CORPUSMILL, measure, scratch, show
from prometheus_client.parser import text_string_to_metric_families

from corpusmill.store.filesystems import open_place

SOURCE, STORE = "s3://corpora/papers", "s3://corpora/packs"


@contextmanager
def minio(folder: Path) -> Iterator[str]:
    """Yields its URL. This process and its children reach it as `s3://corpora`."""
    (folder / "corpora").mkdir(parents=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    url, secret = f"http://{address}", secrets.token_hex(16)
    access = {"URL": "s3://corpora", "ENDPOINT": url, "KEY": "benchmark", "SECRET": secret}
    os.environ.update({f"CORPUSMILL_STORAGE__S3__{name}": value for name, value in access.items()})
    settings = {"ROOT_USER": "benchmark", "ROOT_PASSWORD": secret, "UPDATE": "off", "BROWSER": "off"}
    settings["PROMETHEUS_AUTH_TYPE"] = "public"
    environment = {**os.environ, "HOME": str(folder.parent), **{f"MINIO_{n}": v for n, v in settings.items()}}
    command = ["minio", "server", "--quiet", "--address", address, str(folder)]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(httpx.TransportError):
                    if httpx.get(f"{url}/minio/health/cluster", trust_env=False).is_success:
                        break
                time.sleep(0.1)
            yield url
        finally:
            server.kill()


def requests_so_far(url: str) -> Counter[str]:
    """By S3 operation, as the server counts them."""
    text = httpx.get(f"{url}/minio/metrics/v3/api/requests", trust_env=False).text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    return Counter({s.labels["name"]: int(s.value) for s in samples if s.name == "minio_api_requests_total"})


def main(source: Path, copies: int) -> None:
    with scratch() as folder, minio(folder / "minio") as url:
        count = copy_distinct(source, folder / "papers", copies)
        filesystem, path = open_place(SOURCE)
        filesystem.put(str(folder / "papers"), path, recursive=True)
        on_s3, workers = {"CORPUSMILL_STORE__URL": STORE}, ("--workers", WORKERS)

        # This also makes Prefect's database, which neither of the timed runs should pay for.
        before = requests_so_far(url)
        measure([CORPUSMILL, "import", SOURCE, "--name", "imported", *workers], on_s3)
        for_import = requests_so_far(url) - before
        shutil.rmtree(folder / "home/cache", ignore_errors=True)

        local = measure([CORPUSMILL, "run", folder / "papers", "--name", "local", *workers]).seconds
        before = requests_so_far(url)
        remote = measure([CORPUSMILL, "run", SOURCE, "--name", "remote", *workers], on_s3).seconds
        afterwards = requests_so_far(url) - before - for_import

        show(
            f"{count:,} papers on S3",
            f"{remote:.1f} s",
            f"local {local:.1f} s",
            local / remote,
            "0.8 or more",
        )
        files = len(filesystem.find(path))
        print(f"Requests of the import, for {files:,} files: {for_import.total():,} {dict(for_import)}")
        print(f"Requests after it: {afterwards.total():,} {dict(afterwards)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 5)
