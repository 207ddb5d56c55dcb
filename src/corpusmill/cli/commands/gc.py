from corpusmill.cli.options import Json
from corpusmill.cli.output import print_json, print_table


def command(corpus: str | None = None, /, *, json: Json = False) -> None:
    """Free the results that were replaced or removed. `diff` and `rollback` then reach no further back.

    Parameters
    ----------
    corpus
        By default, every corpus.
    """
    from corpusmill.api.corpora import list_corpora
    from corpusmill.api.upkeep import gc

    rows = [gc(name) for name in ([corpus] if corpus else [found["name"] for found in list_corpora()])]
    if json:
        print_json({"rows": rows})
    else:
        print_table(
            ["corpus", "results freed", "bytes freed"],
            [[r["corpus"], r["results"], r["bytes"]] for r in rows],
        )
