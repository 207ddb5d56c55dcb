import time
from typing import Annotated

from cyclopts import Parameter, validators

from corpusmill.cli.options import Json
from corpusmill.cli.output import print_json, print_next, print_table
from corpusmill.cli.times import duration, moment


def command(
    corpus: str | None = None,
    /,
    *,
    limit: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 20,
    before: int | None = None,
    json: Json = False,
) -> None:
    """List the runs of one corpus or of all, newest first.

    Parameters
    ----------
    limit
        The most runs to print.
    before
        Only runs older than the one with this id.
    """
    from corpusmill.api.runs import list_runs

    runs = list_runs(corpus, before=before, limit=limit)
    if json:
        return print_json({"rows": runs})
    if not runs:
        return print("There is no run yet.")
    rows = [
        [
            *(str(run.id), run.corpus, run.kind, run.state, moment(run.started)),
            duration((run.finished or time.time()) - run.started),
            run.error or ", ".join(f"{name} {s.done:,}/{s.total:,}" for name, s in run.progress.items()),
        ]
        for run in runs
    ]
    print_table(["run", "corpus", "kind", "state", "started", "took", "progress"], rows)
    return print_next("events", runs[0].id, why="to see what happened")
