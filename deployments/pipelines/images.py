"""The listener of the sample pipeline for images."""

from corpusmill import Document
from corpusmill.streams.events import Event


def log_labels(event: Event, doc: Document) -> None:
    """Write the new labels into the run's events."""
    labels = ", ".join(found["label"] for found in event.data["labels"])
    doc.event(f"{event.data['model']} found: {labels}")
