import sys

from corpusmill.cli.options import Json, Yes
from corpusmill.cli.output import confirmed, print_json
from corpusmill.errors import CancelledError


def command(corpus: str, entry: str, /, *, yes: Yes = False, json: Json = False) -> None:
    """Erase one document everywhere but in the source, and keep later imports from bringing it back."""
    from corpusmill.api.upkeep import purge

    if sys.stdin.isatty() and not (yes or confirmed(f"Erase {entry} from {corpus} for good?")):
        raise CancelledError("Nothing was erased.")
    result = purge(corpus, entry)
    if json:
        print_json(result)
    else:
        print(f"Erased {entry}. Copies that were exported earlier are not touched.")
