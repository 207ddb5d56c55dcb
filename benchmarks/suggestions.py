"""Suggestions applied for each second of CPU time, and a page of the review queue at that size and at 1,000.

What is timed is the flow's whole commit of an enricher's results: the results, their findings, the filled
values, their history and the review queue.

Usage: suggestions.py [DOCUMENTS]
"""

import random
import sys
import time
import timeit
from collections.abc import Sequence

import msgspec
import synthetic
from measuring import scratch, show

from corpusmill import Content, Suggestion
from corpusmill.api import properties, review
from corpusmill.enrichers.findings import MEDIA_TYPE, Findings
from corpusmill.ledger import commits, corpora, selections, tracks
from corpusmill.ledger.database import open_ledger
from corpusmill.model import IMPORT, Outcome, Status
from corpusmill.store.packs import PackWriter
from corpusmill.store.places import pack_folder
from corpusmill.tasks import records
from corpusmill.work import PackFacts, Summary

CORPUS, MODEL = "corpus", "topic"
TARGET = 5000
SMALL = 1000


def suggest(folder: str, ids: Sequence[int], generator: random.Random) -> Summary:
    """What a task would return: for each document, one suggestion that passes the threshold."""
    with PackWriter(folder) as pack:
        fresh = []
        for id in ids:
            suggestion = Suggestion(
                "dc:subject", f"topic {generator.randrange(50)}", generator.uniform(0.76, 1)
            )
            content = Content(
                msgspec.json.encode(Findings(model=MODEL, suggestions=[suggestion])), MEDIA_TYPE
            )
            fresh.append((id, 0, records.store(pack, str(id), Outcome(Status.OK, content))))
        facts = PackFacts(id=pack.id, documents=len(ids), size=pack.finish(), worker="none", started=0)
    return Summary(MODEL, facts, fresh)


def apply(seed: int) -> float:
    """Enrich every document, and return the CPU seconds that the commits took."""
    ledger, generator, seconds = open_ledger(), random.Random(seed), 0.0
    with ledger.reading() as connection:
        corpus = corpora.get(connection, CORPUS)
        pages = list(selections.scan(connection, tracks.get(connection, corpus, IMPORT), ()))
    with ledger.changing(corpus.id) as change:
        tracks.save(change, MODEL, kind="enricher", version="0.1", prerequisites=[IMPORT])
    for ids in pages:
        summary = suggest(pack_folder(corpus.store, corpus.uid), ids, generator)
        start = time.process_time()
        with ledger.changing(corpus.id) as change:
            commits.commit(change, 1, summary, code=0, as_of=change.number)
        seconds += time.process_time() - start
    return seconds


def page_seconds() -> float:
    after = review.review_queue(CORPUS)["next"]
    return min(timeit.repeat(lambda: review.review_queue(CORPUS, after=after), number=1, repeat=30))


def show_rate(what: str, documents: int, seconds: float) -> None:
    rate = documents / seconds
    show(what, f"{rate:,.0f} a CPU second", f"{TARGET:,} wanted", rate / TARGET, "1 or more")


def main(documents: int) -> None:
    with scratch():
        synthetic.fill(CORPUS, SMALL, messages_each=0)
        apply(seed=0)
        small = page_seconds()
    with scratch():
        synthetic.fill(CORPUS, documents, messages_each=0)
        seconds = apply(seed=0)
        assert review.review_queue(CORPUS)["total"] == documents
        show_rate(f"{documents:,} suggestions filled", documents, seconds)
        large = page_seconds()
        ours, baseline = f"{large * 1000:.2f} ms at {documents:,}", f"{small * 1000:.2f} ms at {SMALL:,}"
        show("a page of the review queue", ours, baseline, large / small, "1.5 or less")
        show_rate("replaced by others", documents, apply(seed=1))
        start = time.process_time()
        assert properties.undo_model(CORPUS, MODEL) == documents
        show_rate("undone", documents, time.process_time() - start)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
