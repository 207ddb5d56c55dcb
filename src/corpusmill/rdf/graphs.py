"""A corpus's annotations as named graphs, and which of them a store has yet to hear of."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

import msgspec
from sqlalchemy import Connection

from corpusmill.document import Document
from corpusmill.ledger import changes, corpora, documents, label_graphs, results, tracks
from corpusmill.ledger.bulk import chunks
from corpusmill.ledger.corpora import Corpus
from corpusmill.ledger.results import Result
from corpusmill.ledger.tracks import Track
from corpusmill.model import PASSING
from corpusmill.rdf import formats
from corpusmill.store.places import pack_folder


class Position(msgspec.Struct, frozen=True):
    """How far a store has followed the ledger."""

    corpus: str
    analysers: list[tuple[int, str]]
    change: int


class Graph(NamedTuple):
    name: str
    triples: bytes
    """N-Triples; none for a document that has failed, is queued or is gone."""


def name_prefix(corpus: str) -> str:
    return f"urn:corpusmill:{quote(corpus, safe='')}/"


class Backlog:
    """What a store at `reached` must change, in the state of the ledger that the connection sees."""

    def __init__(self, connection: Connection, corpus_id: int, reached: Position | None) -> None:
        self._connection = connection
        self._corpus: Corpus = corpora.by_id(connection, corpus_id)
        found = tracks.tracks_of(connection, corpus_id)
        self._tracks = {name: track for name, track in found.items() if track.kind == "analyzer"}
        analysers = sorted((track.id, name) for name, track in self._tracks.items())
        latest = (
            changes.latest(connection, corpus_id, self._tracks),
            label_graphs.latest(connection, corpus_id),
        )
        self.target = Position(self._corpus.uid, analysers, max(latest))
        follows = (
            reached is not None
            and reached.corpus == self.target.corpus
            and reached.change <= self.target.change
            and set(reached.analysers) <= set(analysers)
        )
        self._reached = reached if follows else None
        self.afresh = not follows
        """The store's graphs of this corpus must all go first."""
        self.empty = reached == self.target

    def graphs(self) -> Iterator[Graph]:
        """Each graph that is new, or replaces the one of its name."""
        for track in self._tracks.values():
            if self._reached is None:
                for rows in results.scan(self._connection, track.id):
                    yield from self._read(track, rows)
                continue
            log = changes.since(self._connection, track.corpus_id, self._reached.change, [track.service])
            for ids in chunks(sorted({id for _, _, changed in log for id in changed})):
                found = results.fetch(self._connection, track.id, ids)
                rows = [found.get(id) or Result(track.id, id, results.QUEUED) for id in ids]
                yield from self._read(track, rows)
        since = self._reached.change if self._reached else None
        labels = label_graphs.graphs(self._connection, self._corpus.id, name_prefix(self._corpus.name), since)
        yield from map(Graph._make, labels)

    def _read(self, track: Track, rows: list[Result]) -> Iterator[Graph]:
        from corpusmill.store.packs import PackReader  # A store that is up to date need not load Arrow.

        entries = documents.entries_of(self._connection, [row.document_id for row in rows])
        prefix = f"{name_prefix(self._corpus.name)}{quote(track.service, safe='')}/"
        by_pack: dict[int, list[Result]] = {}
        for row in sorted(rows, key=lambda row: row.place):
            if row.state in PASSING and row.pack is not None and row.digest is not None:
                by_pack.setdefault(row.pack, []).append(row)
            else:
                yield Graph(prefix + quote(entries[row.document_id]), b"")
        with PackReader(pack_folder(self._corpus.store, self._corpus.uid)) as reader:
            for pack, stored in by_pack.items():
                for row in stored:
                    entry, content, _ = reader.read(pack, row.place)
                    assert content is not None
                    yield Graph(prefix + quote(entry), _triples(Document(entry, content)))


def _triples(doc: Document) -> bytes:
    """An analyser's output may also be UIMA's XMI, or invalid under a status that its worker stated."""
    with suppress(SyntaxError):
        if doc.media_type in formats.FORMATS:
            return formats.as_ntriples(doc.data, doc.media_type, doc.uri)
    return b""
