import sys

from corpusmill.cli.options import Flag, Json
from corpusmill.cli.output import note, print_json
from corpusmill.errors import CorpusmillError


def command(
    corpus: str,
    service: str,
    entry: str | None = None,
    /,
    *,
    log: Flag = False,
    limit: int = 20,
    json: Json = False,
) -> None:
    """Print one document's output or log, or an aggregator's resource.

    Parameters
    ----------
    log
        Print the log in place of the output.
    limit
        How many of a resource's commonest keys of each length, or of its rows, to print.
    """
    if entry is None:
        from corpusmill.api.resources import show_resource
        from corpusmill.cli.resources import print_resource

        resource = show_resource(corpus, service, limit)
        return print_json(resource) if json else print_resource(resource)

    from corpusmill.api.outputs import show
    from corpusmill.model import Status

    shown = show(corpus, service, entry)
    if json:
        content = shown.content
        facts = {"entry": entry, "status": shown.status, "log": shown.log, "seconds": shown.seconds}
        output = {"media_type": content and content.media_type, "output": content and shown.text}
        return print_json(facts if log else facts | output)
    if shown.status is Status.QUEUED:
        older = "This is its earlier result. " if shown.content or shown.log else ""
        note(
            f"{entry} is queued for {service}. {older}`corpusmill run {corpus} --service {service}` runs it."
        )
    if log:
        sys.stdout.write(shown.log)
    elif shown.content is None:
        raise CorpusmillError(
            f"{entry} is {shown.status} for {service}, and has no output.\n{shown.log}".rstrip()
        )
    else:
        data = shown.data
        sys.stdout.buffer.write(data + b"\n" if sys.stdout.isatty() and not data.endswith(b"\n") else data)
    return None
