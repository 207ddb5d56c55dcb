"""Write a service's results to any place."""

from os import PathLike, fspath
from typing import Any

from corpusmill.api.reports import track_of
from corpusmill.api.resources import export_resource
from corpusmill.document import Document
from corpusmill.errors import UsageError
from corpusmill.exporting.bundles import as_files
from corpusmill.exporting.destination import Destination
from corpusmill.ledger import contents, corpora, results, tracks
from corpusmill.ledger.database import open_ledger
from corpusmill.ledger.documents import entries_of
from corpusmill.model import IMPORT, PASSING
from corpusmill.output_names import OutputNames


def export(
    corpus: str, service: str, destination: str | PathLike[str], *, format: str = "files"
) -> dict[str, Any]:
    """Write the current `ok` and `warning` results as `DESTINATION/ENTRY.EXT`."""
    if format != "files":
        raise UsageError(f"{format!r} is no export format. They are: files.")
    place, written = Destination(fspath(destination)), 0
    with open_ledger().reading() as connection:
        found = corpora.get(connection, corpus)
        track, imported = track_of(connection, found, service), tracks.get(connection, found, IMPORT)
        if track.kind == "aggregator":
            url = export_resource(corpus, service, place.url)
            return {"destination": url, "documents": found.documents, "left_out": {}}
        names = OutputNames(ignore_case=place.ignores_case())
        for rows in results.scan(connection, track.id):
            entries = entries_of(connection, [row.document_id for row in rows])
            for row, content in contents.read(found, (row for row in rows if row.state in PASSING)):
                entry = entries[row.document_id]

                def source(id: int = row.document_id) -> Document | None:
                    read = contents.read(found, results.fetch(connection, imported.id, [id]).values())
                    return next((Document("", bundle) for _, bundle in read), None)

                for name, data in as_files(Document(entry, content), names.stem(entry), source).items():
                    place.write(name, data)
                written += 1
    left_out = {"not ok or warning": found.documents - written} if found.documents > written else {}
    return {"destination": place.url, "documents": written, "left_out": left_out}
