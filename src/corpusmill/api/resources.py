"""An aggregator's resource."""

from typing import Any

from corpusmill.api.reports import track_of
from corpusmill.errors import UsageError
from corpusmill.ledger import corpora, resources
from corpusmill.ledger.database import open_ledger
from corpusmill.resources.reading import Resource


def open_resource(corpus: str, service: str) -> Resource:
    """The resource as it was last published."""
    return _open(corpus, service)[0]


def show_resource(corpus: str, service: str, limit: int = 20) -> dict[str, Any]:
    """What `show --json` prints for an aggregator. `stale` says that results have changed since."""
    if limit < 1:
        raise UsageError("The limit must be at least 1.")
    resource, name, stale = _open(corpus, service)
    return {"corpus": corpus, "service": name, "stale": stale, **resource.preview(limit)}


def _open(corpus: str, service: str) -> tuple[Resource, str, bool]:
    with open_ledger().reading() as connection:
        found = corpora.get(connection, corpus)
        track = track_of(connection, found, service)
        if track.kind != "aggregator":
            raise UsageError(
                f"{track.service} has an output for each document, so name an entry. "
                f"`corpusmill report {corpus} {track.service} --entries` lists them."
            )
        resource = resources.open_resource(connection, found, track)
        return resource, track.service, resources.is_stale(connection, track)
