def command(corpus: str | None = None, /) -> None:
    """Print the figures of a corpus, or of all, in Prometheus's text format."""
    from corpusmill.api.metrics import prometheus_text

    print(prometheus_text(corpus), end="")
