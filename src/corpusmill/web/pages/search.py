"""Search a corpus by its text, its labels and its properties."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from corpusmill.api import browsing
from corpusmill.api.search import search
from corpusmill.web.access import Annotator
from corpusmill.web.pages.marking import pieces
from corpusmill.web.pages.rendering import page
from corpusmill.web.shapes import HEAVY

router = APIRouter()

_HITS = 20


@router.get("/search", dependencies=HEAVY)
def search_corpus(
    request: Request,
    _: Annotator,
    corpus: str = "",
    q: str = "",
    label: str = "",
    model: str = "",
    property: str = "",
    value: str = "",
    start: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> Response:
    filters = {"label": label.strip(), "model": model.strip(), "property": property.strip(), "value": value}
    found: dict[str, Any] | None = None
    if corpus and (q.strip() or any(filters.values())):
        found = search(
            corpus,
            q,
            label=filters["label"] or None,
            model=filters["model"] or None,
            where={filters["property"]: value.strip() or "*"} if filters["property"] else None,
            limit=_HITS,
            start=start,
        )
        for row in found["rows"]:
            row["pieces"] = list(pieces(row["snippet"], ((a, b, "hit") for a, b in row["highlights"])))
    corpora = browsing.corpus_names()
    return page(
        request, "search.html", corpus=corpus, corpora=corpora, q=q, filters=filters, found=found, start=start
    )
