"""An aggregator's resource."""

from corpusmill.api.reports import track_of
from corpusmill.errors import UsageError
from corpusmill.ledger import corpora, resources
from corpusmill.ledger.database import open_ledger
from corpusmill.resources.reading import Resource


def open_resource(corpus: str, service: str) -> Resource:
    with open_ledger().reading() as connection:
        found = corpora.get(connection, corpus)
        track = track_of(connection, found, service)
        if track.kind != "aggregator":
            raise UsageError(
                f"{track.service} has an output for each document, so name an entry. "
                f"`corpusmill report {corpus} {track.service} --entries` lists them."
            )
        return resources.open_resource(connection, found, track)
