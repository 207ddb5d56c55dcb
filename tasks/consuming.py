"""One processor on a batch of a stream: read the documents, and run its enricher or function on them."""

import mimetypes
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from time import perf_counter

import msgspec

from corpusmill.enrichers import findings
from corpusmill.enrichers.chunks import best_of
from corpusmill.enrichers.findings import Findings
from corpusmill.errors import CancelledError, UnavailableError
from corpusmill.model import IMPORT, PASSING, Content, Outcome, Status
from corpusmill.store.packs import PackReader
from corpusmill.streams import events, functions
from corpusmill.streams.work import Consignment, Delivery, Handled, Receipt
from corpusmill.supervision import gate
from corpusmill.supervision.crew import Crew
from corpusmill.supervision.frames import Input

_GROUP_BYTES = 64 << 20
_MAX_EVENTS = 1000
_ERROR_LENGTH = 2000
_NOTHING = Content(b"", "application/octet-stream")


class _Piece:
    """A document, or one of its files. It has an input for the service, or else an outcome already."""

    def __init__(self, found: Input | Outcome) -> None:
        self.input = found if isinstance(found, Input) else None
        self.outcome = found if isinstance(found, Outcome) else None


def consume(crew: Crew, order: Consignment) -> Receipt:
    receipt, counts = Receipt(), Counter[str]()
    try:
        with suppress(CancelledError), PackReader(order.folder) as reader:
            width = crew.width(order.assignment)
            clock = perf_counter()
            # A stream that stops at a failure must not have run far ahead of it.
            for group in _groups(
                reader, order, len(order.deliveries) if order.continue_on_failure else width
            ):
                try:
                    _run(crew, order, [piece for _, pieces in group for piece in pieces], counts)
                finally:
                    _enter(receipt, order, group, counts)
                    receipt.seconds = perf_counter() - clock
                if receipt.failure:
                    break
    except UnavailableError as error:
        receipt.failure = str(error)
    receipt.counts = dict(counts)
    return receipt


def _groups(
    reader: PackReader, order: Consignment, most: int
) -> Iterator[list[tuple[Delivery, list[_Piece]]]]:
    group, size = [], 0
    for delivery in order.deliveries:
        pieces = _pieces(reader, order, delivery)
        group.append((delivery, pieces))
        size += sum(piece.input.content.size for piece in pieces if piece.input)
        if size >= _GROUP_BYTES or len(group) >= most:
            yield group
            group, size = [], 0
    if group:
        yield group


def _pieces(reader: PackReader, order: Consignment, delivery: Delivery) -> list[_Piece]:
    event, service = delivery.event, order.assignment.service
    read = {name: reader.read(s.pack, s.place).content or _NOTHING for name, s in delivery.inputs.items()}
    content = read.pop(next(iter(read))) if read else _NOTHING
    if service.kind != "enricher":
        carried = {functions.EVENT: Content(msgspec.json.encode(event), "application/json")}
        return [_Piece(Input(event.entry, content, delivery.properties, carried))]
    if refusal := gate.held_back((name, stored.status) for name, stored in delivery.inputs.items()):
        refusal.counts = {"unsupported": 1}
        return [_Piece(refusal)]
    files = content.files or {}
    parts = [
        Content(files[n], mimetypes.guess_type(n)[0] or _NOTHING.media_type, n)
        for n in event.files
        if n in files
    ]
    return [
        _Piece(gate.turned_away(service, part) or Input(event.entry, part, delivery.properties, read or None))
        for part in parts or [content]
    ]


def _run(crew: Crew, order: Consignment, pieces: Sequence[_Piece], counts: Counter[str]) -> None:
    waiting = [piece for piece in pieces if piece.input]
    for index, outcome in crew.process(order.assignment, [p.input for p in waiting if p.input], counts):
        waiting[index].outcome = outcome


def _enter(
    receipt: Receipt, order: Consignment, group: Sequence[tuple[Delivery, list[_Piece]]], counts: Counter[str]
) -> None:
    """An offset can only pass an unbroken run of finished records."""
    for outcome in (piece.outcome for _, pieces in group for piece in pieces if piece.outcome):
        counts.update(outcome.counts or {})
        receipt.events += (outcome.events or [])[: _MAX_EVENTS - len(receipt.events)]
    for delivery, pieces in group:
        outcomes = [piece.outcome for piece in pieces if piece.outcome]
        if len(outcomes) < len(pieces):
            return
        if failed := [o for o in outcomes if o.status not in (*PASSING, Status.SKIPPED)]:
            error = failed[0].log.strip()[-_ERROR_LENGTH:] or failed[0].status.value
            if not order.continue_on_failure:
                receipt.failure = events.stopped_at(delivery.event, error)
                return
            receipt.handled.append(Handled(error=error))
        elif order.assignment.service.kind == "enricher":
            receipt.handled.append(_enriched(order, delivery, pieces))
        else:
            answers = [
                msgspec.json.decode(data, type=functions.Answer) for data in map(_output, pieces) if data
            ]
            counts["consumed"] += sum(answer.passed for answer in answers)
            receipt.handled.append(Handled([event for answer in answers for event in answer.produced]))


def _output(piece: _Piece) -> bytes | None:
    content = piece.outcome.content if piece.outcome else None
    return content.data if content and isinstance(content.data, bytes) else None


def _enriched(order: Consignment, delivery: Delivery, pieces: Sequence[_Piece]) -> Handled:
    found = {p.input.content.name: findings.decode(data) for p in pieces if p.input and (data := _output(p))}
    if not found:
        return Handled()
    merged = next(iter(found.values()))
    if len(pieces) > 1:
        merged = Findings(
            kind=merged.kind,
            labels=best_of(label for part in found.values() for label in part.labels),
            tags=best_of(tag for part in found.values() for tag in part.tags),
            suggestions=best_of(suggestion for part in found.values() for suggestion in part.suggestions),
            raw={name: part.raw for name, part in found.items()},
        )
    merged.model, seen = order.assignment.service.name, next(iter(delivery.inputs))
    event = msgspec.structs.replace(
        delivery.event,
        name=events.FINDINGS,
        service="" if seen == IMPORT else seen,
        data=merged,
        code=order.assignment.code,
        error="",
    )
    return Handled([event])
