"""CPU time of `tei`, `wordcount` and `ngrams` beside what pandoc 3 needs to convert the same papers.

    python benchmarks/analysis.py PAPERS

PAPERS holds a folder `NAME/NAME.tex` for each paper. Only the papers that pandoc converts are compared.
"""

import argparse
import resource
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from time import process_time

from corpusmill import Content, Document
from corpusmill.decorators import definitions_in
from corpusmill.rdf import annotations
from corpusmill.resources import parts
from corpusmill.services import words
from corpusmill.services.xhtml import xhtml

TARGET = 0.5
SERVICES = {definition.service.name: definition.service for definition in definitions_in(words)}


def pandoc_seconds(paper: Path, timeout: float) -> float | None:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = ["pandoc", "--from=latex", "--to=html", "--mathml", paper.name]
    try:
        subprocess.run(command, cwd=paper.parent, capture_output=True, timeout=timeout, check=True)
    except subprocess.SubprocessError:
        return None
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def converted(paper: Path) -> Content:
    folder = paper.parent
    files = {f.relative_to(folder).as_posix(): f.read_bytes() for f in folder.rglob("*") if f.is_file()}
    source = Content(files.pop(paper.name), "text/x-tex", paper.name, files)
    return Content(xhtml(Document(paper.stem, source)).encode(), words.XHTML)


def our_seconds(page: Content) -> dict[str, float]:
    """From bytes to bytes, as each service's process does it."""
    start = process_time()
    tokenised = Content(words.tei(Document("paper", page)).encode(), words.XHTML)
    after_tei = process_time()
    doc = Document("paper", tokenised)
    annotations.encode(SERVICES["wordcount"], doc, words.wordcount(doc))
    after_wordcount = process_time()
    doc = Document("paper", tokenised)
    parts.encode(SERVICES["ngrams"], doc, words.ngrams(doc))
    return {
        "tei": after_tei - start,
        "wordcount": after_wordcount - after_tei,
        "ngrams": process_time() - after_wordcount,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("papers", type=Path)
    parser.add_argument("--timeout", type=float, default=3, help="seconds that pandoc gets for a paper")
    arguments = parser.parse_args()
    if not shutil.which("pandoc"):
        sys.exit("pandoc is not installed.")

    papers = sorted(path for path in arguments.papers.glob("*/*.tex") if path.stem == path.parent.name)
    theirs = {paper: seconds for paper in papers if (seconds := pandoc_seconds(paper, arguments.timeout))}
    if not theirs:
        sys.exit(f"pandoc converted no paper in {arguments.papers}.")
    ours: Counter[str] = Counter()
    for paper in theirs:
        ours.update(our_seconds(converted(paper)))

    version = subprocess.run(["pandoc", "--version"], capture_output=True, text=True).stdout.splitlines()[0]
    print(f"CPU milliseconds per paper, on the {len(theirs)} of {len(papers)} that pandoc converts:")
    for name, seconds in (*ours.items(), ("all three", ours.total()), (version, sum(theirs.values()))):
        print(f"  {name:16}{1000 * seconds / len(theirs):8.1f}")
    print(f"Ratio: {ours.total() / sum(theirs.values()):.3f} (target: at most {TARGET})")


if __name__ == "__main__":
    main()
