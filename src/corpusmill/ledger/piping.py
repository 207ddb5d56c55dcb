"""Pass events through the pipes' filters into streams, in the transaction of their cause."""

import secrets
import time
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from sqlalchemy import Connection

from corpusmill.ledger import contents, enrichments, profiles, properties, results, streams, tracks
from corpusmill.ledger.corpora import Corpus
from corpusmill.ledger.database import Change
from corpusmill.ledger.documents import entries_of
from corpusmill.ledger.results import Replacement
from corpusmill.ledger.tracks import Track
from corpusmill.model import IMPORT, PASSING, Properties
from corpusmill.streams import events
from corpusmill.streams.events import Event
from corpusmill.streams.topology import Pipe, Topology, Words, listed

Raised = tuple[int, Mapping[str, Any]]
"""A document's id, and further fields of its event."""


class Outlet:
    """An event that no pipe listens for is not written at all."""

    def __init__(self, change: Change, corpus: Corpus) -> None:
        self._change, self._corpus = change, corpus
        self.topology = Topology(corpus.name)

    def wants(self, event: str) -> bool:
        return any(event in listed(pipe.events) for pipe in self.topology.pipes.values())

    def note_results(self, track: Track, replacements: Sequence[Replacement]) -> None:
        if not self.topology.pipes:
            return
        if track.service == IMPORT:
            self.send(events.CREATED, [(new.document_id, {}) for old, new in replacements if new and not old])
            modified = [new for old, new in replacements if old and new and old.digest != new.digest]
            self.send(events.MODIFIED, [(new.document_id, {}) for new in modified])
            self.send(events.REMOVED, [(old.document_id, {}) for old, new in replacements if old and not new])
            return
        ready = [
            (new.document_id, {"service": track.service})
            for old, new in replacements
            if new
            and new.status in PASSING
            and not (old and old.status in PASSING and old.digest == new.digest)
        ]
        self.send(events.RESULT_READY, ready)

    def send(self, name: str, raised: Sequence[Raised], only: str | None = None) -> int:
        """Raise an event for each document, in all pipes or `only` one. Returns how many records it made."""
        pipes = {
            n: p for n, p in self.topology.pipes.items() if name in listed(p.events) and only in (None, n)
        }
        if not (pipes and raised):
            return 0
        facts = _Facts(self._change.connection, self._corpus, [id for id, _ in raised])
        now, batch, written = time.time(), secrets.token_hex(8), 0
        for pipe_name, pipe in pipes.items():
            records = [
                (id, Event(name, facts.entries[id], f"{batch}-{number}", now, **facts.sent(pipe, id, fields)))
                for number, (id, fields) in enumerate(raised)
                if facts.pass_filters(pipe, id, fields)
            ]
            self.write(self.topology.inlet(pipe_name), records)
            # What users' code lets through is counted when that has run.
            consumed = 0 if pipe.function or pipe.predicate else len(records)
            streams.count(
                self._change, streams.PIPES, pipe_name, {"events": len(raised), "consumed": consumed}
            )
            written += len(records)
        return written

    def write(self, stream: str, records: Sequence[tuple[int, Event]]) -> None:
        streams.append(self._change, stream, records, self.topology.partitions(stream))


def count_passing(connection: Connection, corpus: Corpus, pipe: Pipe, raised: Sequence[Raised]) -> int:
    facts = _Facts(connection, corpus, [id for id, _ in raised])
    return sum(facts.pass_filters(pipe, id, fields) for id, fields in raised)


class _Facts:
    """What filters ask about some documents. Each kind of fact is read when it is first needed."""

    def __init__(self, connection: Connection, corpus: Corpus, ids: Sequence[int]) -> None:
        self._connection, self._corpus, self._ids = connection, corpus, list(dict.fromkeys(ids))
        self._files: dict[str, dict[int, list[str]]] = {}

    def pass_filters(self, pipe: Pipe, id: int, fields: Mapping[str, Any]) -> bool:
        return (
            (not pipe.services or fields.get("service") in listed(pipe.services))
            and (not pipe.properties or _matches([fields.get("property", "")], pipe.properties))
            and (not pipe.paths or _matches([self.entries[id]], pipe.paths))
            and (not pipe.media_types or _matches([self._media_types.get(id, "")], pipe.media_types))
            and (not pipe.types or _matches([self._type(id)], pipe.types))
            and (not pipe.facets or _matches(self._facets(id), pipe.facets))
        )

    def sent(self, pipe: Pipe, id: int, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        if not pipe.files:
            return fields
        names = self._files_of(fields.get("service") or IMPORT).get(id, [])
        count = min(pipe.files, len(names))
        return {
            **fields,
            "files": tuple(names[(2 * n + 1) * len(names) // (2 * count)] for n in range(count)),
        }

    @cached_property
    def entries(self) -> dict[int, str]:
        return entries_of(self._connection, self._ids)

    @cached_property
    def _media_types(self) -> dict[int, str]:
        return profiles.media_types(self._connection, self._corpus, self._ids)

    @cached_property
    def _properties(self) -> dict[int, Properties]:
        return properties.effective(self._connection, self._corpus.id, self._ids)

    @cached_property
    def _enriched(self) -> set[int]:
        return set(enrichments.items_of(self._connection, self._ids))

    def _type(self, id: int) -> str:
        return profiles.type_of(self._properties[id], self._media_types.get(id, ""))

    def _facets(self, id: int) -> list[str]:
        return profiles.facets_of(self._properties[id], enriched=id in self._enriched)

    def _files_of(self, service: str) -> dict[int, list[str]]:
        if service not in self._files:
            track = tracks.get(self._connection, self._corpus, service)
            found = contents.read(self._corpus, results.fetch(self._connection, track.id, self._ids).values())
            self._files[service] = {row.document_id: sorted(content.files or ()) for row, content in found}
        return self._files[service]


def _matches(values: Iterable[str], patterns: Words) -> bool:
    return any(
        fnmatchcase(value.lower(), pattern.lower()) for value in values for pattern in listed(patterns)
    )
