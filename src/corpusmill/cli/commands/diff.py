from corpusmill.cli.options import Json
from corpusmill.cli.output import print_json, print_next


def command(
    corpus: str,
    service: str,
    before: str | None = None,
    after: str | None = None,
    /,
    *,
    entry: str | None = None,
    entries: int = 3,
    json: Json = False,
) -> None:
    """Compare a service's results after two runs or versions. By default, across its last change.

    Parameters
    ----------
    before
        A run's number, or a version such as 0.1 or v2.
    after
        Likewise. By default, the latest.
    entry
        Print the text diff of this one document.
    entries
        How many entries to name behind each row.
    """
    from corpusmill.api import comparing
    from corpusmill.cli.comparing import print_comparison

    if entry is not None:
        text = comparing.diff_entry(corpus, service, entry, before, after)
        return print_json({"entry": entry, "diff": text}) if json else print(text, end="")
    summary = comparing.diff(
        corpus, service, before, after, examples=max(entries + 1, comparing.DEFAULT_EXAMPLES)
    )
    if json:
        return print_json(summary)
    print(f"{service} on {corpus}: after run {summary['before']}, and after run {summary['after']}\n")
    print_comparison(summary, entries)
    if differing := [name for cell in summary["matrix"] for name in cell["entries"]]:
        print_next("diff", corpus, service, *filter(None, (before, after)), "--entry", differing[0])
    return None
