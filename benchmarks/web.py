"""Each list route at many documents, beside its time at 1,000: idle, and while a run writes."""

import argparse
import multiprocessing
import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import cycle
from pathlib import Path

import httpx
from measuring import scratch, show
from synthetic import COMMONEST, SERVICE, fill

from corpusmill.api import users
from corpusmill.ledger import commits, corpora, queueing
from corpusmill.ledger.database import open_ledger
from corpusmill.work import Summary

Fill = Callable[[str, int], None]

SMALL, CLIENTS, TARGET = 1000, 50, 1.5
_BASE = "/api/v1/corpora/made-up"
_SEVERITY, _CATEGORY, _WHAT = (
    f"{n}={v}" for n, v in zip(("severity", "category", "what"), COMMONEST, strict=True)
)
# The lists have 20 rows, which both sizes can fill at every level.
ROUTES = (
    "/api/v1/corpora",
    "/api/v1/runs",
    "/api/v1/runs/1/events",
    "/api/v1/services",
    "/metrics",
    f"{_BASE}/report",
    f"{_BASE}/report/{SERVICE}",
    f"{_BASE}/report/{SERVICE}?{_SEVERITY}&limit=20",
    f"{_BASE}/report/{SERVICE}?{_SEVERITY}&{_CATEGORY}&limit=20",
    f"{_BASE}/report/{SERVICE}?{_SEVERITY}&{_CATEGORY}&{_WHAT}&limit=20",
    f"{_BASE}/report/{SERVICE}?{_SEVERITY}&{_CATEGORY}&entries=true&limit=20",
    f"{_BASE}/report/{SERVICE}?severity=error&entries=true&limit=20",
    f"{_BASE}/report/{SERVICE}?severity=queued&limit=20",
    f"{_BASE}/rerun?service={SERVICE}&{_SEVERITY}",
    f"{_BASE}/documents?limit=20",
    f"{_BASE}/documents?service={SERVICE}&severity=error&limit=20",
    f"{_BASE}/documents/doc500",
    f"{_BASE}/results/{SERVICE}/doc500",
    f"{_BASE}/outputs/{SERVICE}/doc500",
    f"{_BASE}/properties/doc500",
    f"{_BASE}/edits",
    f"{_BASE}/review",
    f"{_BASE}/spans",
    f"{_BASE}/streams",
)


@contextmanager
def serving(home: Path, documents: int, fill: Fill) -> Iterator[httpx.Client]:
    """The web application alone, since starting Prefect beside it would only be noise."""
    os.environ["CORPUSMILL_HOME"] = str(home)
    fill("made-up", documents)
    key = users.add_key("benchmark", "admin").key
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "uvicorn", "--factory", "corpusmill.web.app:create_app"]
    with (
        subprocess.Popen([*command, "--port", str(port), "--log-level", "warning"]) as server,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}",
            headers={"Authorization": f"Bearer {key}"},
            timeout=120,
            transport=httpx.HTTPTransport(retries=8, limits=httpx.Limits(max_connections=CLIENTS)),
        ) as client,
    ):
        try:
            yield client
        finally:
            server.terminate()


def write(home: Path) -> None:
    """Queue and commit partitions from the corpus's end without a pause, as a rerun of trivial work would."""
    os.environ["CORPUSMILL_HOME"] = str(home)
    ledger = open_ledger()
    with ledger.reading() as connection:
        corpus = corpora.get(connection, "made-up")
    last = corpora.id_range(corpus.id)[0] + corpus.last_serial
    for end in cycle(range(last, last - 400, -100)):
        ids = list(range(end - 99, end + 1))
        with ledger.changing(corpus.id) as change:
            queueing.queue(change, [SERVICE], ids)
        with ledger.changing(corpus.id) as change:
            commits.commit(change, 1, Summary(SERVICE, None, [], ids), code=0, as_of=change.number)


def compare(routes: Sequence[str], small: httpx.Client, large: httpx.Client, what: str, rounds: int) -> None:
    rows = []
    for route in routes:
        times: tuple[list[float], list[float]] = ([], [])
        for _ in range(rounds):
            for client, taken in zip((small, large), times, strict=True):
                start = time.perf_counter()
                client.get(route).raise_for_status()
                taken.append(1000 * (time.perf_counter() - start))
        few, many = map(statistics.median, times)
        rows.append((many / few, many, few, route))
        print(f"  {few:6.1f} ms {many:6.1f} ms  {many / few:4.2f}  {route}", flush=True)
    ratio, many, few, route = max(rows)
    show(f"{what}, worst route", f"{many:.1f} ms", f"{few:.1f} ms at {SMALL:,}", ratio, f"at most {TARGET}")


def crowd(routes: Sequence[str], client: httpx.Client) -> None:
    def visit(_: int) -> int:
        return sum(not client.get(route).is_success for route in routes)

    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        errors = sum(pool.map(visit, range(CLIENTS)))
    rate = CLIENTS * len(routes) / (time.perf_counter() - start)
    print(f"{CLIENTS} clients at once: {errors} errors (target: 0), {rate:.0f} requests a second")


def main(routes: Sequence[str] = ROUTES, fill: Fill = fill) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=100_000, help="1000000 is the full size")
    parser.add_argument("--rounds", type=int, default=21)
    arguments = parser.parse_args()
    with scratch() as folder, ExitStack() as stack:
        homes = {folder / "small": SMALL, folder / "large": arguments.documents}
        small, large = (stack.enter_context(serving(*pair, fill)) for pair in homes.items())
        compare(routes, small, large, f"{arguments.documents:,} documents", arguments.rounds)
        writers = [multiprocessing.get_context("spawn").Process(target=write, args=(home,)) for home in homes]
        for writer in writers:
            writer.start()
            stack.callback(writer.join)
            stack.callback(writer.kill)
        compare(routes, small, large, "while a run writes", arguments.rounds)
        crowd(routes, large)
        if not all(writer.is_alive() for writer in writers):
            sys.exit("A writer failed, so the last figures are void.")


if __name__ == "__main__":
    main()
