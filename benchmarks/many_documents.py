"""Small JSON Lines documents through one cheap converter, beside datatrove and one Prefect task each.

Usage: many_documents.py [DOCUMENTS]     It needs datatrove, orjson and zstandard.
"""

import json
import random
import sys
from pathlib import Path

from measuring import CORPUSMILL, Measured, measure, scratch, show

from corpusmill.flows.prefect_server import NO_TELEMETRY

WORKERS = 2
PREFECT_TASKS = 200

SERVICE = """
from corpusmill import converter

@converter(name="upper", version="0.1", output="text/plain")
def upper(doc):
    return doc.text.upper()
"""

DATATROVE = """
import sys
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter

def upper(documents, rank=0, world_size=1):
    for document in documents:
        document.text = document.text.upper()
        yield document

if __name__ == "__main__":
    source, out, workers = sys.argv[1], sys.argv[2], int(sys.argv[3])
    steps = [JsonlReader(source), upper, JsonlWriter(out, compression="zstd")]
    LocalPipelineExecutor(steps, tasks=workers, workers=workers, logging_dir=out + "-logs").run()
"""

TASK_EACH = """
import sys, time
from prefect import flow, task
from prefect_dask import DaskTaskRunner

@task
def upper(text):
    return text.upper()

@flow(task_runner=DaskTaskRunner(cluster_kwargs={"n_workers": 2, "dashboard_address": "127.0.0.1:0"}))
def each():
    upper.map(["warm up"] * 8).result()
    start = time.perf_counter()
    upper.map(["word " * 200] * int(sys.argv[1])).result()
    with open(sys.argv[2], "w") as file:
        file.write(str(time.perf_counter() - start))

if __name__ == "__main__":
    each()
"""


def write_corpus(folder: Path, documents: int, files: int) -> None:
    generator = random.Random(0)
    words = ["".join(generator.choices("abcdefghijklmnopqrstuvwxyz", k=2 + n % 9)) for n in range(20_000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    prose = " ".join(generator.choices(words, weights, k=5_000_000))
    folder.mkdir()
    for part in range(files):
        with (folder / f"{part}.jsonl").open("w") as file:
            for number in range(part, documents, files):
                start = generator.randrange(len(prose) - 1000)
                print(json.dumps({"id": f"doc-{number:08}", "text": prose[start : start + 1000]}), file=file)


def run_ours(folder: Path, name: str) -> Measured:
    return measure([CORPUSMILL, "run", folder / name, "--service", "upper", "--workers", WORKERS])


def main(documents: int) -> None:
    with scratch() as folder:
        for name, text in (("upper.py", SERVICE), ("trove.py", DATATROVE), ("each.py", TASK_EACH)):
            (folder / name).write_text(text)
        # datatrove needs a file for each worker; corpusmill is given a single one.
        write_corpus(folder / "split", documents, WORKERS)
        write_corpus(folder / "whole", documents, 1)
        write_corpus(folder / "tenth", documents // 10, 1)
        measure([CORPUSMILL, "service", "add", folder / "upper.py"])
        small, large = run_ours(folder, "tenth"), run_ours(folder, "whole")
        theirs = measure([sys.executable, folder / "trove.py", folder / "split", folder / "out", WORKERS])
        stock = {**NO_TELEMETRY, "PREFECT_HOME": str(folder / "stock")}
        measure([sys.executable, folder / "each.py", PREFECT_TASKS, folder / "seconds"], stock)
        each_rate = PREFECT_TASKS / float((folder / "seconds").read_text())

    rate, their_rate = documents / large.seconds, documents / theirs.seconds
    what, ours = f"{documents:,} documents", f"{rate:,.0f} a second"
    show(what, ours, f"datatrove {their_rate:,.0f}", rate / their_rate, "1 or more, goal 2")
    show(what, ours, f"a Prefect task each {each_rate:,.1f}", rate / each_rate, "100 or more")
    memory, tenth = large.peak_megabytes, small.peak_megabytes
    show("Peak memory", f"{memory:,.0f} MB", f"at a tenth {tenth:,.0f} MB", memory / tenth, "below 1.5")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
