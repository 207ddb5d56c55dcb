import sys

from cyclopts import App

from corpusmill.cli.options import Json, Yes
from corpusmill.cli.output import confirmed, print_json, print_table
from corpusmill.errors import CancelledError

command = App(help="List and remove corpora.")


@command.command(name="list")
def list_(*, json: Json = False) -> None:
    """List the corpora, with their sources and enabled services."""
    from corpusmill.api.corpora import list_corpora

    rows = list_corpora()
    if json:
        print_json({"rows": rows})
    else:
        cells = [[r["name"], r["documents"], ", ".join(r["enabled"]), ", ".join(r["sources"])] for r in rows]
        print_table(["corpus", "documents", "enabled", "sources"], cells)


@command.command
def remove(name: str, /, *, yes: Yes = False) -> None:
    """Delete a corpus with its results and properties. The source is not touched."""
    from corpusmill.api.corpora import remove_corpus

    if sys.stdin.isatty() and not (yes or confirmed(f"Delete {name} and all its results?")):
        raise CancelledError("Nothing was deleted.")
    remove_corpus(name)
    print(f"Removed {name}.")
