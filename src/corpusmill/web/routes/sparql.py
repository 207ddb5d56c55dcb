from contextlib import suppress
from typing import Annotated

import msgspec
from fastapi import APIRouter, Query, Request
from starlette.concurrency import run_in_threadpool

from corpusmill.errors import UsageError
from corpusmill.text import decode
from corpusmill.web.access import Annotator
from corpusmill.web.shapes import HEAVY, Json

router = APIRouter(prefix="/corpora/{corpus}/sparql", tags=["search"], dependencies=HEAVY)

MAX_ROWS = 100_000
Rows = Annotated[int, Query(ge=1, le=MAX_ROWS, description="The most rows.")]

_QUERY, _FORM, _JSON = "application/sparql-query", "application/x-www-form-urlencoded", "application/json"
_FIELDS = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
_BODY = {_QUERY: {"schema": {"type": "string"}}, _FORM: {"schema": _FIELDS}, _JSON: {"schema": _FIELDS}}


class _Posted(msgspec.Struct):
    query: str


@router.get("")
def query_sparql(_: Annotator, corpus: str, query: str, limit: Rows = 10_000) -> Json:
    """Query the corpus's annotations. It cannot write, or call another host."""
    from corpusmill.rdf import sparql

    return sparql.query(corpus, query, max_rows=limit).as_results()


@router.post("", openapi_extra={"requestBody": {"required": True, "content": _BODY}})
async def post_sparql(request: Request, user: Annotator, corpus: str, limit: Rows = 10_000) -> Json:
    """The same, with the query in the body: as the SPARQL protocol has it, or as JSON."""
    return await run_in_threadpool(query_sparql, user, corpus, await _query_in(request), limit)


async def _query_in(request: Request) -> str:
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type == _FORM:
        if isinstance(query := (await request.form()).get("query"), str):
            return query
    elif media_type == _JSON:
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            return msgspec.json.decode(await request.body(), type=_Posted).query
    elif media_type == _QUERY:
        return decode(await request.body())
    raise UsageError(f"Send the query as {_QUERY}, or in the field `query` of a form or of JSON.")
