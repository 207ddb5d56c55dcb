"""An aggregator's resource."""

from pathlib import PurePosixPath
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


def export_resource(corpus: str, service: str, destination: str) -> str:
    """Write the whole resource into a folder at any fsspec place. Returns the file's URL."""
    from corpusmill.registry import Registry
    from corpusmill.store.filesystems import normalise, open_place, reaching

    resource, name, _ = _open(corpus, service)
    signature = Registry().services.get(name)
    stated = PurePosixPath(signature.resource if signature else "")
    file_name = stated.name if stated.suffix else (stated.name or name) + resource.extension
    url = f"{normalise(destination)}/{file_name}"
    filesystem, path = open_place(url)
    with reaching(url):
        # A file of the final name is always whole.
        with filesystem.open(f"{path}.partial", "wb") as file:
            resource.write(file)
        filesystem.mv(f"{path}.partial", path)
    return url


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
