"""`corpusmill run` beside a bare `multiprocessing.Pool` that calls the same four functions.

Usage: main_job.py FOLDER_OF_PAPERS [COPIES]
"""

import multiprocessing
import shutil
import sys
from collections import Counter
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from measuring import CORPUSMILL, measure, scratch, show

from corpusmill import Content, Document, DocumentError, assignments
from corpusmill.providers.python import PythonProvider
from corpusmill.registry import Registry
from corpusmill.sources.reading import read_path

WORKERS = 2
POOLS = {"--bare": "a pool that keeps nothing", "--merge": "a pool that also adds up the n-grams"}


def copy_distinct(source: Path, target: Path, copies: int) -> int:
    """Each copy ends in a comment of its own, so that no two documents have the same bytes."""
    papers = sorted(path for path in source.iterdir() if path.is_dir())
    for copy in range(copies):
        for paper in papers:
            folder = shutil.copytree(paper, target / str(copy) / paper.name, copy_function=shutil.copyfile)
            for path in [folder, *folder.rglob("*")]:
                path.chmod(0o755)
            with (folder / f"{paper.name}.tex").open("ab") as file:
                file.write(b"\n%% copy %d\n" % copy)
    return copies * len(papers)


@cache
def _function(name: str) -> Any:
    services = Registry().services
    assignment = assignments.assign(services[name], services)
    return PythonProvider(assignment.service, assignment.terms).call


def _bare(folder: Path) -> list[Counter[str]]:
    counts = []

    def converted(name: str, entry: str, content: Content) -> Content:
        output = _function(name)(Document(entry, content))
        return Content(output.encode() if isinstance(output, str) else output, "application/xhtml+xml")

    for entry in read_path(str(folder)):
        with suppress(DocumentError):
            assert entry.outcome.content is not None
            tei = converted("tei", entry.id, converted("xhtml", entry.id, entry.outcome.content))
            _function("wordcount")(Document(entry.id, tei))
            counts.append(_function("ngrams")(Document(entry.id, tei)))
    return counts


def _bare_keeping_nothing(folder: Path) -> None:
    _bare(folder)


def run_pool(folder: Path, *, merge: bool) -> None:
    papers = sorted(folder.glob("*/*"))
    with multiprocessing.Pool(WORKERS) as pool:
        if not merge:
            pool.map(_bare_keeping_nothing, papers, chunksize=4)
            return
        totals: Counter[str] = Counter()
        documents: Counter[str] = Counter()
        for counts in chain.from_iterable(pool.imap_unordered(_bare, papers, chunksize=4)):
            totals.update(counts)
            documents.update(counts.keys())


def main(source: Path, copies: int) -> None:
    with scratch() as folder:
        count = copy_distinct(source, folder / "papers", copies)
        pools = {mode: measure([sys.executable, __file__, mode, folder / "papers"]).seconds for mode in POOLS}
        for start in ("first", "later"):
            ours, memory = measure(
                [CORPUSMILL, "run", folder / "papers", "--name", start, "--workers", WORKERS]
            )
            for mode, theirs in pools.items():
                baseline = f"{POOLS[mode]} {theirs:.1f} s"
                show(
                    f"{count:,} papers, {start} start",
                    f"{ours:.1f} s",
                    baseline,
                    theirs / ours,
                    "0.8 or more",
                )
            print(f"Peak memory of all processes: {memory:,.0f} MB (target: below 2,000)")


if __name__ == "__main__":
    if sys.argv[1] in POOLS:
        run_pool(Path(sys.argv[2]), merge=sys.argv[1] == "--merge")
    else:
        main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 20)
