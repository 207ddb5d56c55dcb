"""The errors that corpusmill raises on purpose. The type says whose fault it is."""


class CorpusmillError(Exception):
    """A command could not finish. The message names the cause and the next step. Exit code 1."""


class UsageError(CorpusmillError):
    """The call itself is wrong. Exit code 2."""


class NotFoundError(UsageError):
    """No corpus, service, entry or run has that name."""


class LockedError(CorpusmillError):
    """Another process is writing to the corpus."""


class UnavailableError(CorpusmillError):
    """A store, endpoint or budget failed, through no document's fault. The documents stay queued."""


class CancelledError(CorpusmillError):
    """The run was cancelled. What it had finished is kept."""


class DocumentError(CorpusmillError):
    """Ends one document as `fatal`, reported under `category` and `what`."""

    def __init__(self, category: str, what: str, details: str = "") -> None:
        super().__init__(category, what, details)
        self.category, self.what, self.details = category, what, details

    def __str__(self) -> str:
        return f"{self.category}:{self.what} {self.details}".rstrip()


class Skip(DocumentError):
    """The service does not apply to this document. That is no failure; its dependents are skipped too."""


def missing_extra(feature: str, extra: str) -> UnavailableError:
    """The error for a feature whose optional libraries are not installed."""
    return UnavailableError(
        f'{feature} needs the "{extra}" extra. In corpusmill\'s folder, run: pip install ".[{extra}]"'
    )
