"""What the flow sends a worker from one partition of a stream, and what comes back."""

import msgspec

from corpusmill.model import Properties
from corpusmill.streams.events import Event
from corpusmill.work import Assignment, Stored


class Delivery(msgspec.Struct, array_like=True):
    event: Event
    inputs: dict[str, Stored]
    """By service, the one to work on first. Empty where the document is gone."""
    properties: Properties | None


class Consignment(msgspec.Struct):
    assignment: Assignment
    folder: str
    token: str
    deliveries: list[Delivery]
    continue_on_failure: bool


class Handled(msgspec.Struct, array_like=True):
    produced: list[Event] = []
    error: str = ""


class Receipt(msgspec.Struct):
    handled: list[Handled] = []
    """For the first deliveries, in order. The others wait."""
    counts: dict[str, float] = {}
    events: list[tuple[float, int, str]] = []
    seconds: float = 0.0
    failure: str = ""
    """Why it stopped early, if the cause is not a cancel."""
