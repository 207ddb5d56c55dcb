"""What a one-document change costs an n-gram resource, beside building it.

    python benchmarks/resource_update.py [--documents 10000] [--words 500]

Both are real runs of `ngrams` with two workers, on made-up texts whose words follow Zipf's law. The
clock runs from planning to publishing, so it leaves out the start of Prefect and Dask.
"""

import argparse
import json
import os
import random
import tempfile
from itertools import accumulate
from pathlib import Path
from time import perf_counter
from typing import Any
from unittest.mock import patch

import corpusmill
from corpusmill.flows import prefect_server

TARGET = 0.1
VOCABULARY = [f"w{rank}" for rank in range(1, 50_001)]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, 50_001)))
SENTENCE_WORDS = 20


def record(number: int, words: int, chance: random.Random) -> str:
    sentences = (
        " ".join(chance.choices(VOCABULARY, cum_weights=WEIGHTS, k=SENTENCE_WORDS)).capitalize()
        for _ in range(max(1, words // SENTENCE_WORDS))
    )
    return json.dumps({"id": f"d{number}", "text": ". ".join(sentences) + "."}) + "\n"


def ngram_seconds(source: Path) -> float:
    from corpusmill.flows import servicing

    run_services, taken = servicing.run_services, []

    def timed(*arguments: Any) -> None:
        start = perf_counter()
        run_services(*arguments)
        taken.append(perf_counter() - start)

    corpusmill.run(source, name="texts", services=["tei"], workers=2)
    with patch.object(servicing, "run_services", timed):
        corpusmill.run(source, name="texts", services=["ngrams"], workers=2)
    return taken[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--documents", type=int, default=10_000)
    parser.add_argument("--words", type=int, default=500, help="in each document; a paper has about 7,000")
    arguments = parser.parse_args()
    chance = random.Random(0)
    records = [record(number, arguments.words, chance) for number in range(arguments.documents)]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CORPUSMILL_HOME"] = f"{scratch}/home"
        prefect_server.quieten_prefect()
        server = prefect_server.Server()
        try:
            address = server.wait()
            os.environ.update(PREFECT_API_URL=address.url, PREFECT_API_AUTH_STRING=address.auth)
            source = Path(scratch, "texts.jsonl")
            source.write_text("".join(records))
            building = ngram_seconds(source)
            source.write_text("".join([record(0, arguments.words, chance), *records[1:]]))
            updating = ngram_seconds(source)
            distinct = len(corpusmill.open_resource("texts", "ngrams"))
        finally:
            server.stop()

    print(f"Seconds for {arguments.documents:,} documents with {distinct:,} different n-grams:")
    print(f"  building the resource  {building:6.2f}")
    print(f"  one changed document   {updating:6.2f}")
    print(f"Ratio: {updating / building:.3f} (target: under {TARGET})")


if __name__ == "__main__":
    main()
