from corpusmill.cli.options import Json, Scheduler, Workers
from corpusmill.cli.reading import Reader


def command(
    source: str,
    /,
    *,
    reader: Reader | None = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Import what is new or changed, and run nothing on it.

    Parameters
    ----------
    source
        A folder, archive, JSON Lines file or URL, or the name of a corpus.
    """
    (reader or Reader()).run(source, json=json, services=(), workers=workers, scheduler=scheduler)
