"""Each page at many documents, beside its time at 1,000: idle, and while a run writes.

It takes the flags of web.py. One document in ten has a suggestion that waits for review.
"""

import random

import synthetic
import web
from suggestions import MODEL, suggest

from corpusmill.api import labels, review
from corpusmill.ledger import commits, corpora, selections, tracks
from corpusmill.ledger.database import open_ledger
from corpusmill.model import IMPORT
from corpusmill.store.places import pack_folder

_CORPUS = "corpus=made-up"
_TRACK = f"{_CORPUS}&service={synthetic.SERVICE}"
_SEVERITY, _CATEGORY, _WHAT = synthetic.COMMONEST
_LEVEL = f"{_TRACK}&severity={_SEVERITY}"
PAGES = (
    *("/", "/service-report", "/runs", "/runs/1", "/search", "/annotate"),
    *("/dev", "/dev/service?name=xhtml", "/dev/pipelines", "/dev/trial"),
    *("/admin", "/admin/corpora", "/admin/users", "/add-corpus"),
    f"/corpus-report?{_CORPUS}",
    f"/service-report?{_TRACK}",
    f"/service-report?{_TRACK}&entries=1",
    f"/service-report?{_TRACK}&severity=error&entries=1",
    f"/service-report?{_CORPUS}&service={MODEL}&severity=queued",
    f"/service-report?{_LEVEL}",
    f"/service-report?{_LEVEL}&category={_CATEGORY}",
    f"/service-report?{_LEVEL}&category={_CATEGORY}&what={_WHAT}",
    f"/rerun?{_LEVEL}",
    f"/diff?{_TRACK}",
    *(f"/document?{_LEVEL}&entry=doc500&view={view}" for view in ("output", "log", "annotations", "timings")),
    f"/annotate/document?{_CORPUS}&entry=doc500",
    f"/annotate/history?{_CORPUS}&models=1",
    *(f"/annotate/{page}?{_CORPUS}" for page in ("queue", "documents", "passages", "history", "models")),
)


def fill(name: str, documents: int) -> None:
    synthetic.fill(name, documents)
    ledger, generator = open_ledger(), random.Random(0)
    with ledger.reading() as connection:
        corpus = corpora.get(connection, name)
        pages = list(selections.scan(connection, tracks.get(connection, corpus, IMPORT), ()))
    with ledger.changing(corpus.id) as change:
        tracks.save(change, MODEL, kind="enricher", version="0.1", prerequisites=[IMPORT])
    for ids in pages:
        summary = suggest(pack_folder(corpus.store, corpus.uid), ids[::10], generator)
        with ledger.changing(corpus.id) as change:
            commits.commit(change, 1, summary, code=0, as_of=change.number)
    for row in review.review_queue(name)["rows"]:
        review.accept(name, row["entry"], row["property"])
    labels.label_span(name, "doc500", "term", quote="made-up")


if __name__ == "__main__":
    web.main(PAGES, fill)
