from cyclopts import App

from corpusmill.cli.options import Json
from corpusmill.cli.output import print_json

command = App(help="Look after the ledger.")


@command.command
def copy(url: str, /, *, json: Json = False) -> None:
    """Copy the ledger into an empty SQLite, PostgreSQL or MySQL database.

    Parameters
    ----------
    url
        Such as postgresql://USER@HOST/DATABASE, mysql://USER@HOST/DATABASE or sqlite:////PATH.
    """
    from corpusmill.api.ledgers import copy_ledger
    from corpusmill.cli.progress import watching

    with watching() as watcher:
        result = copy_ledger(url, watcher=watcher)
    if json:
        print_json(result)
        return
    print(f"Copied {sum(result['rows'].values()):,} rows to {result['to']}.")
    print("To use it, set url under [ledger] in corpusmill.toml. Until then, the old ledger stays in use.")
