from corpusmill.cli.options import Json
from corpusmill.cli.output import print_json


def command(
    corpus: str, run: int | None = None, /, *, service: str | None = None, json: Json = False
) -> None:
    """Put back the results from before a run. They stay until their input or their service changes.

    Parameters
    ----------
    run
        By default, the last run that replaced results.
    service
        Only this service and its dependents.
    """
    from corpusmill.api.upkeep import rollback
    from corpusmill.cli.reporting import print_overview

    result = rollback(corpus, run, service=service)
    if json:
        print_json(result)
        return
    restored = ", ".join(f"{count:,} of {name}" for name, count in result["restored"].items()) or "none"
    print(f"Results put back from before run {result['before']}: {restored}.\n")
    print_overview(corpus, result)
