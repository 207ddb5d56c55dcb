"""The index on OpenSearch or Elasticsearch, through the part of their REST interface that they share."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from corpusmill.errors import CorpusmillError, DocumentError, UnavailableError
from corpusmill.model import digest_of
from corpusmill.providers.base import Terms
from corpusmill.providers.calling import Client, Limits, shown, with_secrets
from corpusmill.search.queries import MAX_DEPTH, MAX_LENGTH, Hit, Question, Term
from corpusmill.search.settings import SearchSettings
from corpusmill.search.sheets import Position, Sheet

_BULK_BYTES = 5 << 20
_SNIPPET_LENGTH = 200
_MAX_FINDINGS = 10_000
"""The servers' limit on nested documents."""
_OPEN, _CLOSE = "\ue000", "\ue001"
_FIELDS = ("title^3", "entry^2", "properties", "text")

_FULL_TEXT = {"type": "text", "analyzer": "fulltext"}
_DEFINITION = {
    "settings": {
        "analysis": {
            # Split `a/b_c.tex` as the embedded index does.
            "char_filter": {"apart": {"type": "pattern_replace", "pattern": "[._:'’]", "replacement": " "}},
            "filter": {"english": {"type": "stemmer", "language": "porter2"}},
            "analyzer": {
                name: {
                    "char_filter": ["apart"],
                    "tokenizer": "standard",
                    "filter": ["lowercase", "asciifolding", *more],
                }
                for name, more in (("fulltext", ["english"]), ("unstemmed", []))
            },
        }
    },
    "mappings": {
        "dynamic": "strict",
        "properties": {
            "id": {"type": "long"},
            **dict.fromkeys(("entry", "title", "properties", "labels"), _FULL_TEXT),
            # With offsets, the length of a text is no limit to highlighting it.
            "text": {**_FULL_TEXT, "index_options": "offsets"},
            "marks": {"type": "keyword"},
            "findings": {
                "type": "nested",
                "properties": {
                    "model": {"type": "keyword"},
                    "label": {
                        "type": "keyword",
                        "ignore_above": MAX_LENGTH,
                        "fields": {"fulltext": _FULL_TEXT},
                    },
                    "confidence": {"type": "double"},
                },
            },
        },
    },
}


class OutsideIndex:
    def __init__(self, settings: SearchSettings, corpus: str) -> None:
        plain = re.sub(r"[^a-z0-9_-]", "_", corpus.lower())[:64]
        name = plain if plain == corpus else f"{plain}-{digest_of(corpus) % 16**8:08x}"
        self._server = settings.url.rstrip("/")
        self._url = f"{self._server}/{settings.index_prefix}{name}"
        self._client = Client(Limits(concurrency=1, retries=2), Terms(timeout=settings.timeout))
        self._headers = (
            {"Authorization": with_secrets(settings.authorization)} if settings.authorization else {}
        )

    def close(self) -> None:
        self._client.close()

    def position(self) -> Position | None:
        """It is kept in the index itself, so one that was deleted or swapped is filled again."""
        for index in self._call("GET", f"{self._url}/_mapping", may_lack=True).values():
            if position := index["mappings"].get("_meta", {}).get("position"):
                return msgspec.convert(position, Position)
        return None

    def drop(self) -> None:
        self._call("DELETE", self._url, may_lack=True)

    def update(self, sheets: Iterable[tuple[int, Sheet | None]], target: Position, *, afresh: bool) -> None:
        if afresh:
            self.drop()
            self._call("PUT", self._url, _DEFINITION)
        for lines in _bulks(sheets):
            reply = self._call("POST", f"{self._url}/_bulk?filter_path=items.*.error", lines)
            for item in reply.get("items", ()):
                [action] = item.values()
                raise UnavailableError(
                    f"{shown(self._url)} refused a document: {action['error'].get('reason')}"
                )
        self._call("POST", f"{self._url}/_refresh")
        self._call("PUT", f"{self._url}/_mapping", {"_meta": {"position": target}})

    def search(self, question: Question, start: int, limit: int) -> tuple[int, list[Hit]]:
        marking = {"pre_tags": [_OPEN], "post_tags": [_CLOSE], "number_of_fragments": 1}
        sizes = {"fragment_size": _SNIPPET_LENGTH, "no_match_size": _SNIPPET_LENGTH}
        found = self._search(
            question,
            {
                "from": start,
                "size": limit,
                "sort": ["_score", "id"] if question.wanted else ["id"],
                "track_total_hits": True,
                "highlight": {"fields": {"text": marking | sizes}},
            },
        )
        hits = [
            Hit(
                int(hit["_id"]),
                hit["_score"] or 0.0,
                *_snippet(hit.get("highlight", {}).get("text", [""])[0]),
            )
            for hit in found["hits"]
        ]
        return found["total"]["value"], hits

    def matching_ids(self, question: Question) -> set[int]:
        ids: list[int] = []
        while hits := self._search(
            question, {"size": MAX_DEPTH, "sort": ["id"], "search_after": ids[-1:] or [0]}
        )["hits"]:
            ids += [int(hit["_id"]) for hit in hits]
        return set(ids)

    def _search(self, question: Question, more: Mapping[str, Any]) -> Any:
        body = {"query": _query(question), "_source": False, **more}
        return self._call("POST", f"{self._url}/_search?allow_partial_search_results=false", body)["hits"]

    def _call(self, method: str, url: str, body: object = None, *, may_lack: bool = False) -> Any:
        kind = "application/x-ndjson" if isinstance(body, bytes) else "application/json"
        data = body if body is None or isinstance(body, bytes) else msgspec.json.encode(body)
        headers = {**self._headers, "Content-Type": kind}
        try:
            reply = self._client.request(method, url, data, headers, also_accept=(404,) if may_lack else ())
            return {} if reply.status == 404 else msgspec.json.decode(reply.data, type=dict)
        except (DocumentError, msgspec.MsgspecError) as error:
            raise CorpusmillError(f"The search server at {shown(self._server)} failed: {error}") from error


def _bulks(sheets: Iterable[tuple[int, Sheet | None]]) -> Iterator[bytes]:
    lines = bytearray()
    for id, sheet in sheets:
        lines += b'{"%s":{"_id":"%d"}}\n' % (b"index" if sheet else b"delete", id)
        if sheet:
            sheet.findings = sorted(sheet.findings, key=lambda found: -found.confidence)[:_MAX_FINDINGS]
            lines += msgspec.json.encode(sheet) + b"\n"
        if len(lines) >= _BULK_BYTES:
            yield bytes(lines)
            lines.clear()
    if lines:
        yield bytes(lines)


def _snippet(marked: str) -> tuple[str, list[tuple[int, int]]]:
    text, spans = "", []
    for number, part in enumerate(re.split(f"[{_OPEN}{_CLOSE}]", marked)):
        if number % 2:
            spans.append((len(text), len(text) + len(part)))
        text += part
    return text, spans


def _query(question: Question) -> dict[str, Any]:
    filters: list[Any] = [{"terms": {"marks": group}} for group in question.marks]
    if question.filters_labels:
        filters.append(
            _finding(question, *([{"term": {"findings.label": question.label}}] if question.label else []))
        )
    wanted = [_any(_term(question, term) for term in group) for group in question.wanted]
    unwanted = [
        *(_term(question, term) for term in question.unwanted),
        {"terms": {"marks": question.absent_marks}},
    ]
    return {"bool": {"must": wanted, "filter": filters, "must_not": unwanted}}


def _any(queries: Iterable[object]) -> dict[str, Any]:
    return {"bool": {"should": list(queries), "minimum_should_match": 1}}


def _finding(question: Question, *more: object) -> dict[str, Any]:
    filters = [*more, {"range": {"findings.confidence": {"gte": question.min_confidence or 0}}}]
    filters += [{"term": {"findings.model": question.model}}] if question.model else []
    return {"nested": {"path": "findings", "query": {"bool": {"filter": filters}}}}


def _term(question: Question, term: Term) -> dict[str, Any]:
    fields = list(_FIELDS) if question.filters_labels else [*_FIELDS, "labels^2"]
    places: list[object] = [{"multi_match": {"query": term.text, "type": "phrase", "fields": fields}}]
    if term.prefix:
        begun = {"query": term.text, "type": "phrase_prefix", "fields": fields, "analyzer": "unstemmed"}
        places.append({"multi_match": begun})
    if question.filters_labels:
        places.append(_finding(question, {"match_phrase": {"findings.label.fulltext": term.text}}))
    return _any(places)
