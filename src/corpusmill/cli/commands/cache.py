from cyclopts import App

from corpusmill.cli.options import Flag

command = App(help="The cache of enrichers' replies.")


@command.command
def clear(service: str | None = None, /, *, expired: Flag = False) -> None:
    """Delete cached replies, so that a rerun calls the service again.

    Parameters
    ----------
    service
        Only this service's.
    expired
        Only those that are too old to be used.
    """
    from corpusmill.api.calls import clear_cache

    print(f"Deleted {clear_cache(service, expired_only=expired):,} cached replies.")
