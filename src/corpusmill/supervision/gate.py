"""Whether a document reaches a service at all."""

from collections.abc import Iterable

from corpusmill.errors import DocumentError
from corpusmill.model import PASSING, Content, Outcome, Status
from corpusmill.service import Service
from corpusmill.supervision.crew import ended


def held_back(prerequisites: Iterable[tuple[str, Status]]) -> Outcome | None:
    """`blocked` behind a prerequisite that failed, `skipped` behind one that was skipped."""
    unmet = [(name, status) for name, status in prerequisites if status not in PASSING]
    if not unmet:
        return None
    name, status = min(unmet, key=lambda pair: pair[1] is Status.SKIPPED)
    cause = DocumentError("prerequisite", name, f"{name} ended as {status}.")
    return ended(Status.SKIPPED if status is Status.SKIPPED else Status.BLOCKED, cause)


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
