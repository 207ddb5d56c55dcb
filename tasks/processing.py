"""One service on one partition: read packs, run the service under supervision, write a pack."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from time import perf_counter
from typing import Any

from corpusmill.errors import CancelledError, UnavailableError
from corpusmill.model import Content, Outcome
from corpusmill.store.packs import PackReader, PackWriter
from corpusmill.supervision import gate
from corpusmill.supervision.crew import Crew
from corpusmill.supervision.frames import Input
from corpusmill.tasks import records
from corpusmill.work import Job, Order, PackFacts, Stored, Summary

_BATCH_BYTES = 4 << 20
_BATCH_DOCUMENTS = 4096
# A service that works on many documents at once gets enough of them, even of large ones, up to this.
_WIDE_BATCH_BYTES = 128 << 20
_ROUNDS_PER_BATCH = 8
_MAX_EVENTS = 1000


def process(crew: Crew, order: Order, upstream: Sequence[Summary]) -> Summary:
    """Whatever is finished when the service becomes unavailable or the run is cancelled is kept."""
    try:
        with PackReader(order.folder) as reader, PackWriter(order.folder) as writer:
            return _Processing(crew, order, reader, writer).run(upstream)
    except UnavailableError as error:
        return Summary(order.assignment.service.name, failure=str(error))


class _Processing:
    def __init__(self, crew: Crew, order: Order, reader: PackReader, writer: PackWriter) -> None:
        self._crew, self._order, self._reader, self._writer = crew, order, reader, writer
        self._service = order.assignment.service
        self._summary = Summary(self._service.name)
        self._counts: Counter[str] = Counter()
        self._decode_seconds = self._process_seconds = self._start_seconds = 0.0
        self._width = 0

    def run(self, upstream: Sequence[Summary]) -> Summary:
        summary, started, clock = self._summary, time.time(), perf_counter()
        try:
            for batch in self._batches(self._admitted(upstream)):
                self._run_batch(batch)
        except UnavailableError as error:
            summary.failure = str(error)
        except CancelledError:
            pass
        summary.counts = dict(self._counts)
        if summary.fresh:
            size = self._writer.finish()
            summary.seconds = perf_counter() - clock - self._start_seconds
            summary.pack = PackFacts(
                id=self._writer.id,
                documents=len(summary.fresh),
                size=size,
                worker=records.worker_name(),
                started=started,
                wait_seconds=max(0.0, started - self._order.planned),
                decode_seconds=self._decode_seconds,
                deserialize_seconds=max(0.0, summary.seconds - self._decode_seconds - self._process_seconds),
            )
        return summary

    def _admitted(self, upstream: Sequence[Summary]) -> Iterator[tuple[Job, int, Input]]:
        """The jobs that the service has to see. The others are settled on the way."""
        sources, service = self._order.assignment.sources, self._service
        made = {summary.service: _stored(summary) for summary in upstream}
        for job in self._order.jobs:
            inputs: Any = job.inputs
            if None in inputs:
                inputs = [
                    known or made.get(name, {}).get(job.document)
                    for name, known in zip(sources, inputs, strict=True)
                ]
                if None in inputs:
                    continue
            refusal = gate.held_back(zip(sources, [stored.status for stored in inputs], strict=True))
            fingerprint = gate.inputs_digest(refusal, [stored.digest for stored in inputs], job.properties)
            if job.previous and job.previous[0] == fingerprint:
                self._summary.kept[job.document] = job.previous[1]
                continue
            if not refusal:
                clock = perf_counter()
                content, *others = map(self._read, inputs)
                self._decode_seconds += perf_counter() - clock
                refusal = gate.turned_away(service, content)
            if refusal:
                self._add(job, fingerprint, refusal)
            else:
                prerequisites = dict(zip(sources[1:], others, strict=True)) if others else None
                yield job, fingerprint, Input(job.entry, content, job.properties, prerequisites)

    def _read(self, stored: Stored) -> Content:
        return self._reader.read(stored.pack, stored.place).content or Content(
            b"", "application/octet-stream"
        )

    def _batches(self, admitted: Iterator[tuple[Job, int, Input]]) -> Iterator[list[tuple[Job, int, Input]]]:
        batch, size = [], 0
        for item in admitted:
            if not self._width:
                clock = perf_counter()
                self._width = self._crew.width(self._order.assignment)
                self._start_seconds = perf_counter() - clock
            batch.append(item)
            size += item[2].content.size
            underfed = self._width > 1 and len(batch) < self._width * _ROUNDS_PER_BATCH
            if len(batch) >= _BATCH_DOCUMENTS or size >= (_WIDE_BATCH_BYTES if underfed else _BATCH_BYTES):
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def _run_batch(self, batch: Sequence[tuple[Job, int, Input]]) -> None:
        inputs = [item for _, _, item in batch]
        for index, outcome in self._crew.process(self._order.assignment, inputs, self._counts):
            job, fingerprint, _ = batch[index]
            self._add(job, fingerprint, outcome)

    def _add(self, job: Job, fingerprint: int, outcome: Outcome) -> None:
        summary = self._summary
        summary.fresh.append((job.document, fingerprint, records.store(self._writer, job.entry, outcome)))
        self._process_seconds += outcome.seconds
        if outcome.counts:
            self._counts.update(outcome.counts)
        if outcome.events:
            summary.events += outcome.events[: _MAX_EVENTS - len(summary.events)]


def _stored(summary: Summary) -> dict[int, Stored]:
    pack = summary.pack.id if summary.pack else 0
    fresh = {id: Stored(record.status, record.digest, pack, record.place) for id, _, record in summary.fresh}
    return fresh | summary.kept
