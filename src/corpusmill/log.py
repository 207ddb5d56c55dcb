"""A document's log, in CorTeX's `Severity:category:what details` format."""

import re
from enum import IntEnum

from corpusmill.model import MessageCount, Status

SEVERITIES = ("info", "warning", "error", "fatal")
MAX_LINES_PER_KIND = 50
MAX_LINES_PER_SEVERITY = 1000
MAX_CATEGORIES = 100
MAX_WHATS_PER_CATEGORY = 500
MAX_CATEGORY_LENGTH = 100
MAX_WHAT_LENGTH = 200
MAX_DETAILS_LENGTH = 2000
OTHER = "(other)"
"""Where messages are counted once a document has logged too many different ones."""

_SPELLINGS = {"warn": "warning", "invalid": "fatal"} | {name: name for name in SEVERITIES}
_MESSAGE = re.compile(r"([^\s:]+):([^\s:]+):(\S*)\s*(.*)")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_NOT_IN_CATEGORY = re.compile(r"[\s:]+")
_SPACE = re.compile(r"\s+")


class Level(IntEnum):
    """Of a run's events, which are about the run rather than about one document."""

    TRACE = 0
    DEBUG = 10
    INFO = 20
    WARN = 30
    ERROR = 40
    CRITICAL = 50


def printable(text: object, length: int) -> str:
    return _UNPRINTABLE.sub("", str(text)[:length]).strip()


class Log:
    """Keeps a bounded number of lines, and counts every message."""

    __slots__ = ("_counts", "_kept", "_lines", "_whats")

    def __init__(self) -> None:
        self._counts: dict[tuple[str, str, str], int] = {}
        self._whats: dict[tuple[str, str], int] = {}
        self._kept: dict[str, int] = {}
        self._lines: list[str] = []

    def add(self, severity: str, category: str, what: str, details: object = "", *, times: int = 1) -> None:
        """Log a message, which happened `times` times."""
        kind = (severity, category, what)
        if kind not in self._counts:
            kind = self._admit(severity, category, what)
        before = self._counts.get(kind, 0)
        self._counts[kind] = before + times
        # Each severity has its own allowance, so that chatter cannot push out the fatal line.
        if before < MAX_LINES_PER_KIND and self._kept.get(severity, 0) < MAX_LINES_PER_SEVERITY:
            self._kept[severity] = self._kept.get(severity, 0) + 1
            text = printable(details, MAX_DETAILS_LENGTH).replace("\n", "\n\t")
            self._lines.append(f"{severity.capitalize()}:{kind[1]}:{kind[2]} {text}".rstrip())

    def _admit(self, severity: str, category: str, what: str) -> tuple[str, str, str]:
        category = _NOT_IN_CATEGORY.sub("_", printable(category, MAX_CATEGORY_LENGTH)) or "none"
        what = _SPACE.sub("_", printable(what, MAX_WHAT_LENGTH)) or "none"
        group = (severity, category)
        if group not in self._whats and len(self._whats) >= MAX_CATEGORIES and severity != "fatal":
            return severity, OTHER, OTHER
        if (severity, category, what) not in self._counts:
            if self._whats.get(group, 0) >= MAX_WHATS_PER_CATEGORY:
                return severity, category, OTHER
            self._whats[group] = self._whats.get(group, 0) + 1
        return severity, category, what

    def parse(self, text: str) -> None:
        """Add the messages of a CorTeX log. A line that starts with a tab continues the one before."""
        message: list[str] = []
        for line in [*text.split("\n"), "end"]:
            line = line.rstrip("\r")
            if line.startswith("\t"):
                if message and len(message[3]) < MAX_DETAILS_LENGTH:
                    message[3] += "\n" + line[1:]
            elif line:
                if message:
                    self.add(_SPELLINGS.get(message[0].lower(), "info"), *message[1:])
                match = _MESSAGE.fullmatch(line)
                message = list(match.groups()) if match else []

    @property
    def status(self) -> Status:
        """The status that the worst message implies."""
        if self._kept:
            for status in (Status.FATAL, Status.ERROR, Status.WARNING):
                if status in self._kept:
                    return status
        return Status.OK

    @property
    def messages(self) -> tuple[MessageCount, ...]:
        return tuple([(*kind, count) for kind, count in self._counts.items()]) if self._counts else ()

    @property
    def text(self) -> str:
        if not self._lines:
            return ""
        left_out = sum(self._counts.values()) - len(self._lines)
        note = [f"({left_out} more messages are counted in the report but not kept here)"] if left_out else []
        return "\n".join([*self._lines, *note]) + "\n"
