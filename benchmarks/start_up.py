"""A small run beside an empty flow on stock Prefect, and the quick commands beside importing Prefect.

Usage: start_up.py FOLDER_OF_SMALL_DOCUMENTS
"""

import sys
from pathlib import Path

from measuring import CORPUSMILL, fastest, measure, scratch, show

import corpusmill
from corpusmill.flows.prefect_server import NO_TELEMETRY

EMPTY_FLOW = """
from prefect import flow, task
from prefect_dask import DaskTaskRunner

@task
def nothing(number):
    return number

@flow(task_runner=DaskTaskRunner(cluster_kwargs={"n_workers": 2, "dashboard_address": "127.0.0.1:0"}))
def empty():
    return nothing.map(range(10)).result()

if __name__ == "__main__":
    empty()
"""


def main(source: Path) -> None:
    with scratch() as folder:
        (folder / "empty.py").write_text(EMPTY_FLOW)
        stock = {**NO_TELEMETRY, "PREFECT_HOME": str(folder / "stock")}
        for start in ("first", "later"):
            theirs = measure([sys.executable, folder / "empty.py"], stock).seconds
            ours = measure([CORPUSMILL, "run", source, "--name", start, "--workers", 2]).seconds
            show(
                f"run, {start} start",
                f"{ours:.1f} s",
                f"empty flow {theirs:.1f} s",
                ours / theirs,
                "0.5 or less",
            )

        entry = corpusmill.report("first", "wordcount", "ok")["rows"][0]["name"]
        theirs = fastest([sys.executable, "-c", "from prefect import flow"])
        for arguments in (
            ["run", "first"],
            ["report", "first"],
            ["show", "first", "wordcount", entry],
            ["show", "first", "ngrams"],
        ):
            ours = fastest([CORPUSMILL, *arguments])
            show(
                " ".join(arguments),
                f"{ours:.2f} s",
                f"importing Prefect {theirs:.2f} s",
                ours / theirs,
                "below 1",
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
