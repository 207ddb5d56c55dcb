"""What a stream holds."""

from typing import Any

import msgspec

CREATED = "documentCreated"
MODIFIED = "documentModified"
REMOVED = "documentRemoved"
PROPERTY_CHANGED = "propertyChanged"
RESULT_READY = "resultReady"
ENRICHED = "enrichmentMetadataCreated"
FILLED = "AUTO_FILLED"
CORRECTED = "AUTO_CORRECTED"
FINDINGS = "findings"
"""The name of the records that an enricher writes to its sink."""
BUILT_IN = (CREATED, MODIFIED, REMOVED, PROPERTY_CHANGED, RESULT_READY, ENRICHED, FILLED, CORRECTED)


class Event(msgspec.Struct, frozen=True, omit_defaults=True):
    """One record of a stream. It names its document, and a processor reads that as it is by then."""

    name: str
    entry: str
    id: str = ""
    """The same each time it is delivered, so that an effect outside the ledger can be made once."""
    time: float = 0.0
    service: str = ""
    """Whose output it is about. Empty for the document itself."""
    files: tuple[str, ...] = ()
    """The files of that output that an enricher is to see, in place of its main file."""
    property: str = ""
    data: Any = None
    code: int = 0
    """Where `data` holds findings, the enricher's part of a fingerprint."""
    error: str = ""
    """In a stream of failures, the cause."""


decode = msgspec.json.Decoder(Event).decode


def stopped_at(event: Event, cause: str) -> str:
    return f"It failed on {event.entry!r}, and continue_on_failure is off. {cause}"
