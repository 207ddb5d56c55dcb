from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from corpusmill.api import search
from corpusmill.web.access import Annotator
from corpusmill.web.shapes import HEAVY, MAX_ROWS, Body, Conditions, Json

router = APIRouter(prefix="/corpora/{corpus}/search", tags=["search"], dependencies=HEAVY)


class Question(Body):
    query: str = ""
    """Words that the text must hold."""
    label: str | None = None
    model: str | None = None
    min_confidence: Annotated[float, Field(ge=0, le=1)] | None = None
    filled: str | None = None
    """A property that a model filled in, or `*` for any."""
    corrected: str | None = None
    """A property that a model corrected, or `*` for any."""
    tag: str | None = None
    type: str | None = None
    start: Annotated[int, Field(ge=0)] = 0
    limit: Annotated[int, Field(ge=1, le=MAX_ROWS)] = 20


class WiderQuestion(Question):
    where: Conditions | None = None


@router.get("")
def search_corpus(_: Annotator, corpus: str, question: Annotated[Question, Query()]) -> Json:
    """The documents that hold every word and pass every filter, the best first, with their `total`."""
    return search.search(corpus, **question.model_dump())


@router.post("")
def search_by_properties(_: Annotator, corpus: str, question: WiderQuestion) -> Json:
    """The same, with conditions on properties."""
    return search.search(corpus, **question.model_dump())
