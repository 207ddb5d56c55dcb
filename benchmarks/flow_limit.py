"""The flow's own CPU per document and per partition, and how many cores it can therefore keep busy.

Four services are linked like the main job's, and the first logs ten messages for each document.
"""

import argparse
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy
import psutil
import synthetic
from measuring import scratch, show
from sqlalchemy import select

import corpusmill
from corpusmill import planning
from corpusmill.flows import prefect_server
from corpusmill.ledger import corpora, tracks
from corpusmill.ledger.database import open_ledger
from corpusmill.ledger.schema.core import packs

INPUTS = {"first": "import", "second": "first", "third": "second", "fourth": "second"}
SERVICE = "@converter(input={!r}, options={{'seconds': 0.0}})\ndef {}(doc):\n    return ''\n"
TARGET_CORES = 1000


@contextmanager
def cluster(slots: int, *, task_engine: bool) -> Iterator[tuple[str, int]]:
    """Yields the scheduler's address and process id."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    worker = ["worker", address, f"--nthreads={slots}", "--no-nanny", "--preload=sleeping_worker"]
    loopback = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    environment = os.environ | {
        "PYTHONPATH": str(Path(__file__).parent),
        "WITHOUT_TASK_ENGINE": "" if task_engine else "1",
        "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "false",
    }
    with ExitStack() as stack:
        started = []
        for arguments in (["scheduler", f"--port={port}"], worker):
            command = [sys.executable, "-m", "dask", *arguments, *loopback]
            started.append(
                stack.enter_context(subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL))
            )
            stack.callback(started[-1].kill)
        yield address, started[0].pid


def run(name: str, address: str) -> None:
    report = corpusmill.run(name, services=list(INPUTS), scheduler=address, read_source=False)
    assert not any(report["services"][service]["queued"] for service in INPUTS)


def cpu_of_run(address: str, pids: list[int], documents: int, partitions: int) -> list[float]:
    """The CPU seconds of each of these processes."""
    name, processes = f"c{documents}x{partitions}", [psutil.Process(pid) for pid in pids]
    synthetic.fill(name, documents, 0)
    size = documents // partitions
    with patch.multiple(planning, MAX_DOCUMENTS=size, UNMEASURED_DOCUMENTS=size):
        before = [sum(process.cpu_times()[:2]) for process in processes]
        run(name, address)
        time.sleep(3)  # Prefect's server records the tasks a little later.
    return [sum(process.cpu_times()[:2]) - then for process, then in zip(processes, before, strict=True)]


def estimate(server: int, paper_seconds: float) -> None:
    """Three runs, which differ only in their documents or only in their partitions."""
    with cluster(1, task_engine=True) as (address, scheduler):
        pids = [os.getpid(), scheduler, server]
        cpu_of_run(address, pids, 4, 2)
        base, more_partitions, more_documents = (
            numpy.array(cpu_of_run(address, pids, *shape)) for shape in ((600, 20), (600, 60), (12_600, 20))
        )
    per_partition, per_document = (more_partitions - base) / 40, (more_documents[0] - base[0]) / 12_000
    flow, dask, prefect = per_partition * 1000
    print(
        f"CPU for a partition of four tasks: flow {flow:.0f} ms, Dask's scheduler {dask:.0f} ms, "
        f"Prefect's server {prefect:.0f} ms"
    )
    print(f"CPU for a document through four services: flow {per_document * 1e6:.0f} µs")
    seconds = planning.LONGEST_SECONDS
    for cost in sorted({0.1, 1.0, 10.0, paper_seconds}):
        cores = 1 / (per_partition[0] / seconds + per_document / cost)
        ours = f"the flow is the limit at {cores:,.0f} cores"
        show(
            f"{cost:g} s a paper",
            ours,
            f"with its longest partitions, of {seconds:g} s",
            cores / TARGET_CORES,
            "above 1",
        )
    print(f"Prefect's server keeps up with {seconds / per_partition[2]:,.0f} cores")


def confirm(slots: int, paper_seconds: float, duration: float) -> None:
    """How many slots are at work, on average, in the middle half of a run."""
    synthetic.fill("asleep", int(slots * duration / paper_seconds), 0)
    each = paper_seconds / len(INPUTS)
    for name in INPUTS:
        os.environ[f"CORPUSMILL_OPTIONS__{name.upper()}"] = f'{{"seconds": {each}}}'
    with cluster(slots, task_engine=False) as (address, _):
        cpu = time.process_time()
        run("asleep", address)
        cpu = time.process_time() - cpu
    with open_ledger().reading() as connection:
        found = tracks.tracks_of(connection, corpora.get(connection, "asleep").id)
        query = select(packs.c.started, packs.c.documents).where(
            packs.c.track_id.in_([found[n].id for n in INPUTS])
        )
        starts, sizes = numpy.array(connection.execute(query).all()).T
    ends = starts + sizes * each
    low, high = numpy.interp([0.25, 0.75], [0, 1], [starts.min(), ends.max()])
    busy = (ends.clip(low, high) - starts.clip(low, high)).sum() / (high - low)
    ours = f"{busy:,.0f} at work in mid-run, with the flow at {cpu / (2 * (high - low)):.0%} of a core"
    show(
        f"{slots:,} sleeping slots, {paper_seconds:g} s a paper",
        ours,
        f"all {slots:,}",
        busy / slots,
        "0.9 or more",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--paper-seconds", type=float, default=1.0, help="of all four services together")
    parser.add_argument("--slots", type=int, default=40, help="sleeping slots to confirm with")
    parser.add_argument("--seconds", type=float, default=35, help="of work for each of them")
    arguments = parser.parse_args()
    with scratch() as folder:
        prefect_server.quieten_prefect()
        code = "".join(SERVICE.format(source, name) for name, source in INPUTS.items())
        (folder / "asleep.py").write_text(f"from corpusmill import converter\n{code}")
        corpusmill.add_services(folder / "asleep.py")
        server = prefect_server.Server()
        try:
            address = server.wait()
            os.environ.update(PREFECT_API_URL=address.url, PREFECT_API_AUTH_STRING=str(address.auth))
            estimate(server.process.pid, arguments.paper_seconds)
            confirm(arguments.slots, arguments.paper_seconds, arguments.seconds)
        finally:
            server.stop()


if __name__ == "__main__":
    main()
