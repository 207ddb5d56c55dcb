from cyclopts import App

from corpusmill.cli.options import Json
from corpusmill.cli.output import print_json, print_table

command = App(help="See and stop the containers that services run in.")


@command.command(name="list")
def list_(*, json: Json = False) -> None:
    """List the containers that were started from this home folder."""
    from corpusmill.providers.engine import list_containers

    columns = ["service", "id", "image", "state"]
    rows = [[c.service, c.id[:12], c.image, c.state] for c in list_containers()]
    if json:
        print_json({"rows": [dict(zip(columns, row, strict=True)) for row in rows]})
    else:
        print_table(columns, rows)


@command.command
def stop(*services: str) -> None:
    """Remove the containers that are kept warm, for these services or for all."""
    from corpusmill.providers.engine import stop_containers
    from corpusmill.registry import Registry

    registry = Registry()
    stopped = stop_containers([registry.find(name).name for name in services] or None)
    print(f"Stopped {len(stopped)} container{'' if len(stopped) == 1 else 's'}.")
