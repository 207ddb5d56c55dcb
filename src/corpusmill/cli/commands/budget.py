from corpusmill.cli.options import Json
from corpusmill.cli.output import note, print_json, print_table


def command(corpus: str | None = None, /, *, json: Json = False) -> None:
    """Show this month's calls of the paid services. Nothing is called.

    Parameters
    ----------
    corpus
        Only the services enabled on it, with the documents that its next run would send.
    """
    from corpusmill.api.calls import budgets
    from corpusmill.enrichers.budget import this_month

    rows = budgets(corpus)
    if json:
        print_json({"month": this_month(), "rows": rows})
    elif rows:
        print_table(list(rows[0]), [list(row.values()) for row in rows])
    else:
        note(f"No service with a budget is enabled on {corpus}.")
