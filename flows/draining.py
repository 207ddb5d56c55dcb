"""Work off what waits in a corpus's streams, one processor after another."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial

import msgspec

from corpusmill import lineup
from corpusmill.enrichers import budget
from corpusmill.errors import UnavailableError, UsageError
from corpusmill.flows.session import Session
from corpusmill.ledger import runs
from corpusmill.providers import provider_class
from corpusmill.streams import functions
from corpusmill.streams.brokers import Broker, Lane
from corpusmill.streams.consuming import Batch, Consumer
from corpusmill.streams.topology import listed
from corpusmill.streams.work import Consignment, Delivery, Handled, Receipt
from corpusmill.work import Assignment

_FIRST_BATCH, _SMALLEST_BATCH, _LARGEST_BATCH = 64, 4, 5000
_BATCH_SECONDS = 15.0

Shipment = tuple[Consignment, Callable[[Receipt], None]]
"""A worker's batch, and what commits its receipt."""
Ship = Callable[[str, Iterable[Shipment], int], None]
"""Has a step's shipments run, so many at once. Taking one from the iterable is what reads it."""


def drain(session: Session, broker: Broker, ship: Ship, slots: int, *, retry: bool = False) -> int:
    """Returns how many records were dealt with. With `retry`, those that failed before come first."""
    count = 0
    for name in broker.topology.processors:
        broker.publish()
        consumer = Consumer(broker, name)
        for failed in (True, False) if retry else (False,):
            if _step_of(name) not in session.failures and (lanes := consumer.waiting(failed=failed)):
                count += _Draining(session, consumer, lanes).run(ship, slots)
    broker.publish()
    return count


def _step_of(processor: str) -> str:
    return f"processor {processor}"


class _Draining:
    """A partition has one batch under way at a time, which keeps each document's events in order."""

    def __init__(self, session: Session, consumer: Consumer, lanes: list[Lane]) -> None:
        self._session, self._consumer, self._step = session, consumer, _step_of(consumer.name)
        self._lanes = {lane.partition: lane for lane in lanes}
        self._limit, self._count = _FIRST_BATCH, 0

    def run(self, ship: Ship, slots: int) -> int:
        session, processor = self._session, self._consumer.processor
        session.expect(self._step, sum(lane.size for lane in self._lanes.values()))
        if not processor.runs_on_workers:
            while lanes := self._going():
                self._save(self._consumer.take(lanes[0], _LARGEST_BATCH))
            return self._count
        width = min(slots, processor.concurrency or slots, len(self._lanes))
        with ExitStack() as stack:
            try:
                assignment = self._prepare(width, stack)
            except (UnavailableError, UsageError) as error:
                session.fail(self._step, str(error))
                return 0
            while self._going():
                ship(self._step, self._shipments(assignment), assignment.terms.slots)
        return self._count

    def _going(self) -> list[Lane]:
        self._session.stop_if_cancelled()
        if self._step in self._session.failures:
            return []
        return [lane for lane in self._lanes.values() if lane.size]

    def _prepare(self, slots: int, stack: ExitStack) -> Assignment:
        session, processor, corpus = self._session, self._consumer.processor, self._session.corpus
        service = (
            session.registry.get(processor.enricher)
            if processor.enricher
            else functions.service_for(processor)
        )
        if processor.enricher and service.kind != "enricher":
            raise UsageError(f"{service.name} is a {service.kind}, not an enricher.")
        if service.paid and corpus.name not in listed(processor.corpora):
            raise UsageError(
                f"{service.name} costs money, so it runs only where it is switched on. Give the processor "
                f'{self._consumer.name} the setting corpora = ["{corpus.name}"].'
            )
        assignment = lineup.assignment_for(session.ledger, corpus.id, session.registry, service)
        if forecast := budget.forecast(service, sum(lane.size for lane in self._lanes.values())):
            session.notice(forecast)
        provider = provider_class(service)
        terms = msgspec.structs.replace(
            assignment.terms, slots=min(slots, provider.max_slots(service) or slots)
        )
        prepared = stack.enter_context(provider.prepared(assignment.service))
        return msgspec.structs.replace(assignment, service=prepared, terms=terms)

    def _shipments(self, assignment: Assignment) -> Iterator[Shipment]:
        session, consumer = self._session, self._consumer
        for lane in self._going():
            if self._step in session.failures:
                return
            batch = consumer.take(lane, self._limit)
            planned = consumer.deliveries(batch, assignment)
            if batch.events and not planned:
                needed = ", ".join(assignment.sources)
                session.fail(self._step, f"It waits for {needed} to run on {batch.events[0].entry!r}.")
            elif deliveries := [item for item in planned if isinstance(item, Delivery)]:
                patient = consumer.processor.continue_on_failure
                order = Consignment(assignment, session.folder, session.token, deliveries, patient)
                yield order, partial(self._commit, batch, planned)
            else:
                self._commit(batch, planned, Receipt())

    def _commit(self, batch: Batch, planned: list[Delivery | Handled], receipt: Receipt) -> None:
        if receipt.handled:
            fitting = int(_BATCH_SECONDS * len(receipt.handled) / max(receipt.seconds, 1e-6))
            self._limit = max(_SMALLEST_BATCH, min(_LARGEST_BATCH, fitting))
        returned, handled = iter(receipt.handled), []
        for item in planned:
            if (outcome := item if isinstance(item, Handled) else next(returned, None)) is None:
                break
            handled.append(outcome)
        receipt.handled, session = handled, self._session
        run_id = session.run_id
        with session.ledger.changing(session.corpus.id) as change:
            self._consumer.commit(change, batch, receipt)
            runs.add_events(change.connection, session.corpus.id, run_id, self._step, receipt.events)
        self._advance(batch, receipt)

    def _save(self, batch: Batch) -> None:
        with self._session.ledger.changing(self._session.corpus.id) as change:
            receipt = self._consumer.save(change, batch)
            self._consumer.commit(change, batch, receipt)
        self._advance(batch, receipt)
        self._session.check_in()

    def _advance(self, batch: Batch, receipt: Receipt) -> None:
        done = batch.first(len(receipt.handled)).lane
        lane = self._lanes[done.partition] = self._lanes[done.partition]._replace(start=done.end)
        self._consumer.broker.acknowledge(self._consumer.name, lane)
        self._count += len(receipt.handled)
        self._session.advance(self._step, done.size)
        if receipt.failure:
            self._session.fail(self._step, receipt.failure)
