"""Tell Sentry of infrastructure faults and service crashes, if a DSN is set.

An error's text can quote a document or a credential, so none is sent: only names, counts and code locations.
"""

import errno
import os
import re
import time
import traceback
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Self

import msgspec

from corpusmill import __version__
from corpusmill.errors import CancelledError, LockedError, UsageError
from corpusmill.model import MessageCount, Status
from corpusmill.settings import Section
from corpusmill.work import Record

MOST_GROUPS = 20
"""For each run. A service that raises a new kind of error for each document must not flood the project."""
_CRASHES = ("crash", "timeout", "memory", "exception")
_SEND_SECONDS = 5
_NAME = re.compile(r"[A-Za-z_]\w{0,60}", re.ASCII)
_CAUSE = re.compile(
    "|".join(re.escape(os.strerror(number)) for number in errno.errorcode)
    + r"|\b[A-Z][A-Za-z]{1,50}(?:Error|Exception)\b|KilledWorker|HTTP \d{3}|missing or damaged"
)


class SentrySettings(Section, frozen=True):
    section: ClassVar[str] = "sentry"
    dsn: str = ""
    environment: str = ""
    interval: Annotated[float, msgspec.Meta(ge=0)] = 600.0
    """Seconds between a run's events for the same service and cause."""


class Alerts:
    """Those of one run, including the error that ends its block. Without a DSN, the SDK is not imported."""

    def __init__(self) -> None:
        self.tags: dict[str, str] = {}
        self._settings = SentrySettings.load()
        self._faults: list[str] = []
        self._unsent: Counter[tuple[str, str]] = Counter()
        self._sent: dict[tuple[str, str], float] = {}
        dsn = self._settings.dsn or os.environ.get("SENTRY_DSN")
        self._client = _client(dsn, self._settings.environment) if dsn else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self._client:
            if isinstance(error, Exception) and not isinstance(
                error, UsageError | CancelledError | LockedError
            ):
                self._failure(error)
            self._client.close(timeout=_SEND_SECONDS)

    def crashes(self, service: str, records: Iterable[Record]) -> None:
        """Report those among these results that the service did not survive."""
        if self._client:
            found: Counter[str] = Counter()
            for record in records:
                if record.status is Status.FATAL and record.messages:
                    for severity, category, what, _ in msgspec.json.decode(
                        record.messages, type=list[MessageCount]
                    ):
                        if severity == Status.FATAL and category in _CRASHES:
                            found[f"{category}:{what}" if _NAME.fullmatch(what) else category] += 1
            for cause, count in found.items():
                self._report(service, cause, count)

    def fault(self, step: str, message: str) -> None:
        """A step could not go on, through no document's fault."""
        self._faults.append(message)
        self._report(step, _cause_in(message) or "unavailable")

    def _failure(self, error: BaseException) -> None:
        """The run itself could not go on."""
        if any(fault in str(error) for fault in self._faults):
            return
        frames = [
            {"module": frame.f_globals.get("__name__"), "function": frame.f_code.co_name, "lineno": line}
            for frame, line in traceback.walk_tb(error.__traceback__)
        ]
        cause = filter(None, [type(error).__name__, f"in {frames[-1]['module']}", _cause_in(str(error))])
        self._report("flow", " ".join(cause), stacktrace={"frames": frames})

    def _report(self, service: str, cause: str, count: int = 1, **more: Any) -> None:
        group, now = (service, cause), time.monotonic()
        if not self._client or (group not in self._sent and len(self._sent) >= MOST_GROUPS):
            return
        self._unsent[group] += count
        if group not in self._sent or now - self._sent[group] >= self._settings.interval:
            self._sent[group] = now
            event = {
                "level": "error",
                "message": f"{service}: {cause}",
                "fingerprint": group,
                "tags": {**self.tags, "service": service, "cause": cause},
                "extra": {"occurrences": self._unsent.pop(group)},
            }
            self._client.capture_event({**event, **more})


def _cause_in(message: str) -> str:
    """The system's own phrase, or an exception's name."""
    return match.group() if (match := _CAUSE.search(message)) else ""


def _client(dsn: str, environment: str) -> Any:
    """One of its own, with no integration: those would add logs, variables and requests to each event."""
    import sentry_sdk

    try:
        return sentry_sdk.Client(
            dsn,
            release=f"corpusmill@{__version__}",
            environment=environment or None,
            default_integrations=False,
            auto_enabling_integrations=False,
            auto_session_tracking=False,
            attach_stacktrace=False,
            send_client_reports=False,
        )
    except ValueError:
        raise UsageError("Sentry's DSN is wrong. It looks like https://KEY@HOST/PROJECT.") from None
