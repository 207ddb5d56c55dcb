"""Move the ledger to another database."""

from contextlib import ExitStack
from typing import Any

from corpusmill.flows.session import Watcher
from corpusmill.ledger import copying, corpora
from corpusmill.ledger.database import Ledger, open_ledger
from corpusmill.ledger.locks import corpus_lock


def copy_ledger(url: str, *, watcher: Watcher | None = None) -> dict[str, Any]:
    """Into an empty database, while no run is writing. The packs stay where they are."""
    source, target = open_ledger(), Ledger(url)
    with source.reading() as connection:
        names = [corpus.name for corpus in corpora.all_corpora(connection)]
    with ExitStack() as stack:
        stack.callback(target.engine.dispose)
        for name in names:
            stack.enter_context(corpus_lock(source, name))
        rows = copying.copy(source, target, (watcher or Watcher()).progress)
    return {"from": source.place, "to": target.place, "corpora": len(names), "rows": rows}
