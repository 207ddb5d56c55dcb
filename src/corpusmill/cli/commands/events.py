import time

import msgspec

from corpusmill.cli.options import Flag, Json
from corpusmill.cli.output import note, print_json
from corpusmill.cli.times import moment
from corpusmill.errors import NotFoundError
from corpusmill.log import MAX_DETAILS_LENGTH, printable

_LOOK_SECONDS = 0.5


def command(
    run: str | None = None, /, *, level: str = "info", follow: Flag = False, json: Json = False
) -> None:
    """Print a run's events.

    Parameters
    ----------
    run
        A run's id, or a corpus for its last run. By default, the last run of all.
    level
        The lowest to print: trace, debug, info, warn, error or critical.
    follow
        Go on until the run is over. With --json, each event is then one line.
    """
    from corpusmill.api import runs

    found = [runs.get_run(int(run))] if run and run.isdecimal() else runs.list_runs(run, limit=1)
    if not found:
        raise NotFoundError("There is no run yet.")
    after, rows = 0, []
    while True:
        now, events, is_all = runs.news(found[0].id, level=level, after=after)
        for event in events:
            after = event.id
            if not json:
                line = f"{moment(event.time)}  {event.level:8}  {event.sender}  {event.message}"
                print(printable(line, MAX_DETAILS_LENGTH), flush=True)
            elif follow:
                print(msgspec.json.encode(event._asdict()).decode(), flush=True)
            else:
                rows.append(event._asdict())
        if is_all or not (follow or events):
            break
        time.sleep(0 if events else _LOOK_SECONDS)
    if json and not follow:
        print_json({"rows": rows})
    note(
        f"Run {now.id} on {now.corpus}: {now.state}. {printable(now.error or '', MAX_DETAILS_LENGTH)}".strip()
    )
