"""The index in the home folder, on tantivy.

It has no nested documents, and a filter has to meet model, label and confidence in one and the same finding.
So each finding becomes numbers whose high bits are a digest of what is asked for, and whose low bits are the
confidence: a filter is then one range.
"""

import math
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from itertools import product
from pathlib import Path

import msgspec
import tantivy
from tantivy import FieldType, Filter, Occur, Query

from corpusmill.errors import UnavailableError
from corpusmill.model import digest
from corpusmill.search.queries import Hit, Question, Term
from corpusmill.search.sheets import Finding, Position, Sheet
from corpusmill.settings import write_atomically

SNIPPET_LENGTH = 200
_STEPS, _CONFIDENCE_BITS = 10_000, 14
_BOOSTS = {"title": 3.0, "entry": 2.0, "labels": 2.0, "properties": 1.0, "text": 1.0}
_WORDS = "words"
# Scripts that put no spaces between words are indexed by the character, and searched for as phrases.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_LONGEST_WORD_BYTES = 128


@cache
def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("id", indexed=True, fast=True)
    builder.add_integer_field("keys", indexed=True)
    for name in _BOOSTS:
        builder.add_text_field(name, stored=name == "text", tokenizer_name=_WORDS)
    return builder.build()


@cache
def _analyzer(*, stemmed: bool = True) -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.regex(rf"[\w--[_{_UNSPACED}]]+|[{_UNSPACED}]"))
    filters = [Filter.remove_long(_LONGEST_WORD_BYTES), Filter.lowercase(), Filter.ascii_fold()]
    for step in [*filters, Filter.stemmer("english")] if stemmed else filters:
        builder = builder.filter(step)
    return builder.build()


def _key(*parts: str) -> int:
    return digest("\0".join(parts).encode()) >> _CONFIDENCE_BITS << _CONFIDENCE_BITS


@lru_cache(maxsize=4096)
def _finding_keys(model: str, label: str) -> list[int]:
    asked = [("label", label), ("label", ""), *(("word", word) for word in set(_analyzer().analyze(label)))]
    return [_key(kind, text, by) for (kind, text), by in product(asked, (model, ""))]


def _numbers(finding: Finding) -> list[int]:
    steps = math.floor(finding.confidence * _STEPS + 1e-6)
    return [key + steps for key in _finding_keys(finding.model, finding.label)]


class EmbeddedIndex:
    def __init__(self, folder: Path) -> None:
        self._folder, self._data = folder, folder / "index"

    def position(self) -> Position | None:
        with suppress(FileNotFoundError, msgspec.MsgspecError):
            if (self._data / "meta.json").exists():
                return msgspec.json.decode((self._folder / "position.json").read_bytes(), type=Position)
        return None

    def update(self, sheets: Iterable[tuple[int, Sheet | None]], target: Position, *, afresh: bool) -> None:
        """Only one process at a time may call this."""
        if afresh:
            shutil.rmtree(self._folder, ignore_errors=True)
        self._data.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._opened() as index:
            writer = index.writer()
            for id, sheet in sheets:
                if not afresh:
                    writer.delete_documents_by_term("id", id)
                if sheet:
                    keys = [
                        *map(_key, sheet.marks),
                        *(n for found in sheet.findings for n in _numbers(found)),
                    ]
                    fields = {name: getattr(sheet, name) for name in _BOOSTS}
                    writer.add_json(msgspec.json.encode({"id": id, "keys": keys, **fields}).decode())
            writer.commit()
            writer.wait_merging_threads()
        write_atomically(self._folder / "position.json", msgspec.json.encode(target))

    def search(self, question: Question, start: int, limit: int) -> tuple[int, list[Hit]]:
        with self._opened() as index:
            searcher, query = index.searcher(), _query(question)
            order = {} if question.wanted else {"order_by_field": "id", "order": tantivy.Order.Asc}
            found = searcher.search(query, limit, offset=start, **order)  # type: ignore[arg-type]
            ids = searcher.fast_field_values("id", [address for _, address in found.hits])
            snippets = tantivy.SnippetGenerator.create(searcher, query, _schema(), "text")
            snippets.set_max_num_chars(SNIPPET_LENGTH)
            hits = [
                Hit(
                    int(id or 0),
                    score if question.wanted else 0.0,
                    *_snippet(snippets, searcher.doc(address)),
                )
                for id, (score, address) in zip(ids, found.hits, strict=True)
            ]
        return found.count, hits  # type: ignore[attr-defined]

    def matching_ids(self, question: Question) -> set[int]:
        with self._opened() as index:
            searcher, query = index.searcher(), _query(question)
            count = searcher.search(query, 1).count  # type: ignore[attr-defined]
            addresses = [address for _, address in searcher.search(query, max(1, count), count=False).hits]
            return {int(id or 0) for id in searcher.fast_field_values("id", addresses)}

    @contextmanager
    def _opened(self) -> Iterator[tantivy.Index]:
        try:
            index = tantivy.Index(_schema(), str(self._data))
            index.register_tokenizer(_WORDS, _analyzer())
            yield index
        except (OSError, ValueError) as error:
            raise UnavailableError(
                f"The search index in {self._folder} failed: {error}. Delete that folder to have it rebuilt."
            ) from error


def _snippet(
    snippets: tantivy.SnippetGenerator, document: tantivy.Document
) -> tuple[str, list[tuple[int, int]]]:
    found = snippets.snippet_from_doc(document)
    if not found.highlighted():
        return (document.get_first("text") or "")[:SNIPPET_LENGTH], []
    encoded = found.fragment().encode()
    spans = [(len(encoded[: r.start].decode()), len(encoded[: r.end].decode())) for r in found.highlighted()]
    return found.fragment(), spans


def _query(question: Question) -> Query:
    filters = [
        _any(Query.term_query(_schema(), "keys", _key(text)) for text in group) for group in question.marks
    ]
    if question.filters_labels:
        filters.append(_finding(question, "label", question.label or ""))
    wanted = [_any(_term(question, term) for term in group) for group in question.wanted]
    unwanted = [_term(question, term) for term in question.unwanted]
    unwanted += [Query.term_query(_schema(), "keys", _key(text)) for text in question.absent_marks]
    needed = wanted + [Query.const_score_query(query, 0.0) for query in filters] or [Query.all_query()]
    return Query.boolean_query([*((Occur.Must, q) for q in needed), *((Occur.MustNot, q) for q in unwanted)])


def _any(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _finding(question: Question, kind: str, text: str) -> Query:
    key = _key(kind, text, question.model or "")
    lowest = math.ceil((question.min_confidence or 0) * _STEPS - 1e-6)
    return Query.range_query(
        _schema(), "keys", FieldType.Integer, key + lowest, key + _STEPS, use_inverted_index=True
    )


def _term(question: Question, term: Term) -> Query:
    words = _analyzer().analyze(term.text)
    if not words:
        return Query.empty_query()
    fields = [name for name in _BOOSTS if name != "labels" or not question.filters_labels]
    places = [Query.boost_query(_in_field(name, words, term), _BOOSTS[name]) for name in fields]
    if question.filters_labels:
        places.append(Query.boolean_query([(Occur.Must, _finding(question, "word", word)) for word in words]))
    return _any(places)


def _in_field(name: str, words: list[str], term: Term) -> Query:
    schema = _schema()
    whole = (
        Query.phrase_query(schema, name, [*words]) if words[1:] else Query.term_query(schema, name, words[0])
    )
    if not term.prefix:
        return whole
    begun = _analyzer(stemmed=False).analyze(term.text)[-1]
    if words[1:]:
        return _any([whole, Query.phrase_prefix_query(schema, name, [*words[:-1], begun])])
    return _any([whole, Query.fuzzy_term_query(schema, name, begun, distance=0, prefix=True)])
