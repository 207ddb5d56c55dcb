"""Load a million triples and answer a query: `corpusmill sparql` beside rdflib's in-memory graph.

    python benchmarks/sparql.py [--documents 10000]

An analyser states 100 triples about each document. Ours is the whole command, from its start, on a
corpus that was never queried. rdflib's is parsing the same triples from memory, and the query.
"""

import argparse
import json
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import rdflib

from corpusmill import Document

TARGET = 5
COMMAND = str(Path(sys.executable).with_name("corpusmill"))
ANALYSER = """
from corpusmill import analyzer

@analyzer(input="import", output="application/n-triples")
def mentions(doc):
    return "".join(
        f'<{doc.uri}> <urn:x:mention> <{doc.uri}#m{n}> .\\n'
        f'<{doc.uri}#m{n}> <urn:x:term> "term {int(doc.text) * n % 997}" .\\n'
        f'<{doc.uri}#m{n}> <urn:x:kind> <urn:x:kind{n % 5}> .\\n'
        f'<{doc.uri}#m{n}> <urn:x:context> "sentence {n} of document {doc.text}" .\\n'
        for n in range(25)
    )
"""
QUERY = """SELECT ?term (COUNT(*) AS ?n) { ?m <urn:x:kind> <urn:x:kind1> ; <urn:x:term> ?term }
GROUP BY ?term ORDER BY DESC(?n) ?term LIMIT 10"""

Rows = list[tuple[str, str]]


def corpusmill(*arguments: str | Path) -> str:
    return subprocess.run([COMMAND, *arguments], check=True, capture_output=True, text=True).stdout


def ours() -> tuple[float, Rows]:
    start = perf_counter()
    found = json.loads(corpusmill("sparql", "notes", QUERY, "--json"))["results"]["bindings"]
    return perf_counter() - start, [(row["term"]["value"], row["n"]["value"]) for row in found]


def theirs(triples: str) -> tuple[float, Rows]:
    start = perf_counter()
    found = json.loads(
        rdflib.Graph().parse(data=triples, format="nt").query(QUERY).serialize(format="json") or ""
    )
    rows = [(row["term"]["value"], row["n"]["value"]) for row in found["results"]["bindings"]]
    return perf_counter() - start, rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--documents", type=int, default=10_000)
    numbers = range(parser.parse_args().documents)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CORPUSMILL_HOME"] = f"{scratch}/home"
        analyser, source = Path(scratch, "mentions.py"), Path(scratch, "notes.jsonl")
        analyser.write_text(ANALYSER)
        source.write_text("".join(json.dumps({"id": f"d{n}", "text": str(n)}) + "\n" for n in numbers))
        corpusmill("service", "add", analyser)
        corpusmill("run", source, "--name", "notes", "--service", "mentions")
        (first, rows), (second, _), (later, indexed_rows) = ours(), ours(), ours()
        mentions = runpy.run_path(str(analyser))["mentions"]
    seconds, their_rows = theirs("".join(mentions(Document(f"d{n}", str(n))) for n in numbers))
    if not rows == indexed_rows == their_rows:
        sys.exit(f"The answers differ: {rows}, {indexed_rows} and {their_rows}")

    print(f"Seconds to load {100 * len(numbers):,} triples and answer a query:")
    print(f"  rdflib {rdflib.__version__}      {seconds:6.2f}")
    print(f"  corpusmill sparql {first:6.2f}")
    print(f"Its second query builds the index on disk and takes {second:.2f}; a later one takes {later:.2f}.")
    print(f"Ratio: {seconds / first:.1f} (target: at least {TARGET})")


if __name__ == "__main__":
    main()
