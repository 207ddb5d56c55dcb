from corpusmill.cli.options import Flag, Json
from corpusmill.cli.output import print_json, print_next, print_table
from corpusmill.errors import UsageError


def command(
    corpus: str | None = None,
    service: str | None = None,
    severity: str | None = None,
    category: str | None = None,
    what: str | None = None,
    /,
    *,
    entries: Flag = False,
    timings: Flag = False,
    limit: int | None = None,
    start: int = 0,
    json: Json = False,
) -> None:
    """Show what became of the documents. Each argument zooms in one level, down to entries.

    Parameters
    ----------
    severity
        ok, warning, error, fatal, blocked, skipped, queued or info.
    entries
        List the entries behind this level.
    timings
        Show the service's percentiles and slowest documents; with --entries, each document's figures.
    limit
        The most rows to print: 50, or 10,000 as JSON.
    start
        Where the page before said to go on.
    """
    from corpusmill.api import reports
    from corpusmill.cli import reporting

    levels = [level for level in (severity, category, what) if level is not None]
    if timings:
        if corpus is None or service is None or levels:
            raise UsageError("Timings are those of one service: corpusmill report CORPUS SERVICE --timings")
        if not entries:
            return _summary(corpus, service, 10 if limit is None else limit, json)
    limit = limit if limit is not None else 10_000 if json else 50
    if timings and corpus and service:
        return _rows(corpus, service, start, limit, json)
    report = reports.report(corpus, service, *levels, entries=entries, limit=limit, start=start)
    if json:
        print_json(report)
    elif corpus is None and not report["rows"]:
        print("There is no corpus yet.")
        print_next("run", "FOLDER")
    elif corpus is None:
        rows = [[row["name"], row["documents"], ", ".join(row["services"])] for row in report["rows"]]
        print_table(["corpus", "documents", "services"], rows)
        print_next("report", rows[0][0])
    elif service is None:
        reporting.print_overview(corpus, report)
    else:
        reporting.print_level(corpus, service, reports.path_of(levels), report, entries=entries)


def _summary(corpus: str, service: str, slowest: int, json: bool) -> None:
    from corpusmill.api.timings import timing_summary
    from corpusmill.cli.timings import print_summary

    summary = timing_summary(corpus, service, slowest=slowest)
    if json:
        print_json(summary)
    else:
        print_summary(corpus, service, summary)


def _rows(corpus: str, service: str, start: int, limit: int, json: bool) -> None:
    from corpusmill.api.timings import timing_rows
    from corpusmill.cli.timings import print_rows

    page = timing_rows(corpus, service, start=start, limit=limit)
    if json:
        print_json(page)
    else:
        print_rows(page["rows"])
        if "next" in page:
            print(f"... and more: add --start {page['next']}, or a higher --limit.")
