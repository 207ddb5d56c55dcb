"""The tree of counts behind the reports, so that reading one costs the same at any size.

Under a severity stand the categories of the messages with that severity, and under each its whats.
A severity's own document count is of the results with that status; `info` counts those that logged any.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, select

from corpusmill.ledger.bulk import delete_rows, insert_rows, select_in
from corpusmill.ledger.schema.core import counters, mentions
from corpusmill.model import MessageCount, digest_of

Path = tuple[str, ...]
Shown = tuple[int, str, Sequence[MessageCount]]
"""A document's id, status and messages."""


def counter_id(track_id: int, path: Path) -> int:
    return digest_of(track_id, *path)


def is_mentioned(path: Path) -> bool:
    """Whether a counter's documents are found through `mentions`, rather than by their status."""
    return len(path) > 1 or path == ("info",)


def tally(shown: Sequence[Shown]) -> tuple[dict[Path, list[int]], Counter[Path], Counter[Path]]:
    """What these results add to each counter: the documents that it mentions, documents, and messages."""
    mentioned: dict[Path, list[int]] = defaultdict(list)
    messages: Counter[Path] = Counter()
    for id, _, logged in shown:
        if logged:
            paths: set[Path] = set()
            for severity, category, what, count in logged:
                for path in ((severity,), (severity, category), (severity, category, what)):
                    messages[path] += count
                    paths.add(path)
            for listed in filter(is_mentioned, paths):
                mentioned[listed].append(id)
    documents: Counter[Path] = Counter({(state,): n for state, n in Counter(row[1] for row in shown).items()})
    documents.update({path: len(ids) for path, ids in mentioned.items()})
    return mentioned, documents, messages


def adjust(connection: Connection, track_id: int, gone: Sequence[Shown], come: Sequence[Shown]) -> None:
    added, documents, messages = tally(come)
    removed, fewer_documents, fewer_messages = tally(gone)
    documents.subtract(fewer_documents)
    messages.subtract(fewer_messages)
    ids = {path: counter_id(track_id, path) for path in documents.keys() | messages.keys()}
    delete_rows(connection, mentions, [(ids[path], id) for path, listed in removed.items() for id in listed])
    insert_rows(connection, mentions, [(ids[path], id) for path, listed in added.items() for id in listed])

    query = select(counters.c.id, counters.c.documents, counters.c.messages)
    before = {row[0]: row[1:] for row in select_in(connection, query, counters.c.id, list(ids.values()))}
    rows = []
    for path, id in ids.items():
        had_documents, had_messages = before.get(id, (0, 0))
        totals = (had_documents + documents[path], had_messages + messages[path])
        if any(totals):
            rows.append((id, track_id, counter_id(track_id, path[:-1]), path[-1], *totals))
    delete_rows(connection, counters, [(id,) for id in before])
    insert_rows(connection, counters, rows)
