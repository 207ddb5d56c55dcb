"""The TeX engine's CPU time beside pandoc's, start-up included, and its growth with the size of a book.

python benchmarks/tex_engine.py PAPERS [--full] [--latexml N]

PAPERS is a folder in CorTeX's layout, foo/foo.tex.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from corpusmill.tex import convert
from corpusmill.text import decode

PANDOC_SECONDS = 5
LATEXML_SECONDS = 100
TARGET, GOAL, LATEXML_GOAL = 3, 5, 500
GROWTH_TARGET = 1.3


def cpu_of(command: list[str], folder: Path, limit: float | None = None) -> float | None:
    """The CPU seconds of a command and its children. None if it fails."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    try:
        subprocess.run(command, cwd=folder, capture_output=True, timeout=limit, check=True)
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired):
        return None
    return used() - before


def compare(peer: str, times: dict[Path, float | None], scratch: Path, target: str) -> None:
    finished = {folder: seconds for folder, seconds in times.items() if seconds is not None}
    program = str(Path(sys.executable).with_name("corpusmill"))
    ours = cpu_of([program, "try", "xhtml", *map(str, finished), "--out", str(scratch / peer)], scratch)
    pages = len(list((scratch / peer).glob("*.xhtml")))
    if ours is None or pages != len(finished):
        sys.exit(f"corpusmill try wrote {pages} pages for {len(finished)} papers")
    theirs = sum(finished.values())
    print(
        f"{peer} finishes {len(finished)} of {len(times)} papers in {theirs:.2f} CPU s; ours take {ours:.2f}"
    )
    print(f"  {theirs / ours:.1f}x ({target})")


def growth(folders: list[Path]) -> None:
    """A book is the body of the largest paper, over and over."""
    papers = [(folder / f"{folder.name}.tex").read_bytes() for folder in folders]
    largest = max(
        (paper for paper in papers if b"\\begin{document}" in paper and b"\\input" not in paper), key=len
    )
    preamble, begin, rest = largest.partition(b"\\begin{document}")
    body = rest.partition(b"\\end{document}")[0]

    def seconds(copies: int) -> float:
        start = time.process_time()
        convert("book.tex", {"book.tex": preamble + begin + body * copies}, decode)
        return time.process_time() - start

    one, ten, hundred = (min(seconds(copies) for _ in range(2)) for copies in (1, 10, 100))
    print(f"{len(body) // 1000} kB: {one:.3f} s; 10 times: {ten:.3f} s; 100 times: {hundred:.2f} s")
    print(
        f"  cost per byte {ten / one / 10:.2f}x and {hundred / one / 100:.2f}x "
        f"(target {GROWTH_TARGET}x at most)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("papers", type=Path)
    parser.add_argument("--full", action="store_true", help="give pandoc a minute for each paper")
    parser.add_argument("--latexml", type=int, default=0, metavar="N", help="also run LaTeXML on N papers")
    arguments = parser.parse_args()
    if not shutil.which("pandoc"):
        sys.exit("pandoc is not on PATH")
    folders = sorted(
        path.resolve() for path in arguments.papers.iterdir() if (path / f"{path.name}.tex").exists()
    )
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["CORPUSMILL_HOME"] = str(scratch / "home")
        page, limit = str(scratch / "page.html"), 60 if arguments.full else PANDOC_SECONDS
        pandoc = ["pandoc", "--from=latex", "--to=html5", "--mathml", "--standalone", f"--output={page}"]
        times = {folder: cpu_of([*pandoc, f"{folder.name}.tex"], folder, limit) for folder in folders}
        compare("pandoc", times, scratch, f"target {TARGET}x, goal {GOAL}x")
        if arguments.latexml:
            latexml = ["latexmlc", "--format=html5", "--pmml", "--nographicimages", f"--destination={page}"]
            times = {
                folder: cpu_of([*latexml, str(folder / f"{folder.name}.tex")], scratch, LATEXML_SECONDS)
                for folder in folders[: arguments.latexml]
            }
            compare("latexml", times, scratch, f"goal {LATEXML_GOAL}x")
    growth(folders)


if __name__ == "__main__":
    main()
