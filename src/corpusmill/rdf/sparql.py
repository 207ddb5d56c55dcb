"""Query a corpus's annotations. The command line and the web server both call this."""

from contextlib import closing, suppress

from corpusmill.errors import UsageError
from corpusmill.ledger import corpora
from corpusmill.ledger.database import open_ledger
from corpusmill.rdf import embedded, engine
from corpusmill.rdf.queries import Answer, SparqlSettings
from corpusmill.settings import parse_size

MAX_TIMEOUT = 1_000_000


def query(
    corpus: str,
    text: str,
    *,
    timeout: float | None = None,
    max_rows: int | None = None,
    outside: bool = False,
) -> Answer:
    """Answer a SELECT, ASK, CONSTRUCT or DESCRIBE over the annotations as they are now.

    The limits default to the settings. With `outside`, the outside store answers.
    """
    settings = SparqlSettings.load()
    request = engine.Request(
        query=text,
        timeout=settings.timeout if timeout is None else timeout,
        max_rows=settings.max_rows if max_rows is None else max_rows,
        memory=parse_size(settings.memory),
    )
    if not 0 < request.timeout <= MAX_TIMEOUT or not 0 < request.max_rows < 2**63:
        raise UsageError(
            f"The row limit must be above 0, and the time limit within 0 to {MAX_TIMEOUT:,} seconds."
        )
    ledger = open_ledger()
    with ledger.reading() as connection:
        found = corpora.get(connection, corpus)
    if outside:
        from corpusmill.rdf import outside as outside_store

        engine.ask((), request)  # Refuses what the embedded store would refuse.
        outside_store.catch_up(ledger, found)
        return outside_store.ask(found, request)
    if embedded.claim_first_query(found):
        quads = embedded.all_quads(ledger, found, request.memory)
        with closing(quads), suppress(embedded.TooLargeForMemory):
            return engine.ask(quads, request)
    with embedded.up_to_date(ledger, found) as store:
        return engine.ask(store, request)
