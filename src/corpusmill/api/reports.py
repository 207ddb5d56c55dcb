"""Reports, from all corpora down to the entries behind one message."""

from typing import Any

from sqlalchemy import Connection

from corpusmill.errors import UsageError
from corpusmill.ledger import corpora, reports
from corpusmill.ledger.corpora import Corpus
from corpusmill.ledger.counters import Path
from corpusmill.ledger.database import open_ledger
from corpusmill.ledger.naming import SEVERITIES as SEVERITIES
from corpusmill.ledger.naming import path_of as path_of
from corpusmill.ledger.naming import track_of as track_of
from corpusmill.model import Status

LEVELS = ("severity", "category", "what", "entry")
DEFAULT_LIMIT = 1000


def report(
    corpus: str | None = None,
    service: str | None = None,
    *levels: str,
    entries: bool = False,
    limit: int = DEFAULT_LIMIT,
    start: int = 0,
) -> dict[str, Any]:
    """Each argument zooms in one level. `entries` lists the documents at any level.

    Where there are more than `limit` rows, `next` is the `start` of the following page.
    """
    if limit < 1 or start < 0:
        raise UsageError("The limit must be above 0, and the start at least 0.")
    with open_ledger().reading() as connection:
        if corpus is None:
            return {
                "rows": [
                    {"name": c.name, **_overview(connection, c)} for c in corpora.all_corpora(connection)
                ]
            }
        found = corpora.get(connection, corpus)
        if service is None:
            return _overview(connection, found)
        track = track_of(connection, found, service)
        path = path_of(levels)
        following = None
        if entries or shows_entries(path):
            rows, following = reports.entries(connection, track, path, start, limit)
        elif not path:
            rows = reports.severities(connection, track, found.documents)
        else:
            rows = reports.children(connection, track, path, start, limit + 1)
            if len(rows) > limit:
                rows, following = rows[:limit], start + limit
            rows.sort(key=lambda row: (-row["documents"], -row["messages"], row["name"]))
    return {"rows": rows} if following is None else {"rows": rows, "next": following}


def shows_entries(path: Path) -> bool:
    return len(path) == 3 or path in ((Status.OK,), (Status.QUEUED,))


def _overview(connection: Connection, corpus: Corpus) -> dict[str, Any]:
    return {"documents": corpus.documents, "services": reports.overview(connection, corpus.id)}
