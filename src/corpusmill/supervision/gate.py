"""Whether a document reaches a service at all."""

from collections.abc import Iterable

from corpusmill.errors import DocumentError
from corpusmill.log import Log
from corpusmill.model import PASSING, Content, Outcome, Properties, Status, digest_of
from corpusmill.service import Service


def ended(status: Status, error: DocumentError, seconds: float = 0.0) -> Outcome:
    """The outcome of a document that the service did not get to answer for."""
    log = Log()
    log.add(status.value, error.category, error.what, error.details)
    return Outcome(status, None, log.text, log.messages, seconds=seconds)


def held_back(prerequisites: Iterable[tuple[str, Status]]) -> Outcome | None:
    """`blocked` behind a prerequisite that failed, `skipped` behind one that was skipped."""
    unmet = [(name, status) for name, status in prerequisites if status not in PASSING]
    if not unmet:
        return None
    name, status = min(unmet, key=lambda pair: pair[1] is Status.SKIPPED)
    cause = DocumentError("prerequisite", name, f"{name} ended as {status}.")
    return ended(Status.SKIPPED if status is Status.SKIPPED else Status.BLOCKED, cause)


def inputs_digest(refusal: Outcome | None, digests: list[int | None], properties: Properties | None) -> int:
    """The inputs' part of a fingerprint. What `held_back` refused depends only on why it did."""
    return digest_of(refusal.log if refusal else digests, properties)


def turned_away(service: Service, content: Content) -> Outcome | None:
    """`skipped` where the service does not take an input of this type or size."""
    if not service.takes(content.media_type):
        cause = DocumentError("media_type", content.media_type, f"It takes {', '.join(service.accepts)}.")
    elif service.max_size is not None and content.size > service.max_size:
        cause = DocumentError("size", "limit", f"{content.size:,} bytes; it takes {service.max_size:,}.")
    else:
        return None
    outcome = ended(Status.SKIPPED, cause)
    outcome.counts = {"unsupported": 1} if service.kind == "enricher" else None
    return outcome
