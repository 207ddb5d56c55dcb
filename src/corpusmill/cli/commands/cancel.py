from corpusmill.cli.output import note


def command(corpus: str, /) -> None:
    """Stop the corpus's run. It keeps what it has finished."""
    from corpusmill.api.running import cancel

    note(f"Run {cancel(corpus)} is stopping.")
