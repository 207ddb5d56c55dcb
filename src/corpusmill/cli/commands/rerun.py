from corpusmill.cli.options import Json, Memory, Scheduler, Timeout, Workers


def command(
    corpus: str,
    service: str,
    severity: str | None = None,
    category: str | None = None,
    what: str | None = None,
    /,
    *,
    entry: list[str] | None = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    timeout: Timeout = None,
    memory: Memory = None,
    json: Json = False,
) -> None:
    """Run the documents behind one level of a report again, with the services that depend on them.

    Parameters
    ----------
    entry
        Rerun just this entry. Can be repeated.
    """
    from corpusmill.api.running import rerun
    from corpusmill.cli.progress import watching
    from corpusmill.cli.reporting import print_run

    with watching() as watcher:
        result = rerun(
            corpus,
            service,
            *(level for level in (severity, category, what) if level is not None),
            entries=entry or (),
            workers=workers,
            scheduler=scheduler,
            timeout=timeout,
            memory=memory,
            watcher=watcher,
        )
    print_run(result, json=json)
