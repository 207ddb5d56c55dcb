"""A log's lines, each with the place in the source that it speaks of."""

import posixpath
import re
from collections.abc import Collection
from typing import NamedTuple

from corpusmill.log import SEVERITIES

_MESSAGE = re.compile(rf"({'|'.join(SEVERITIES)}):([^\s:]+):(\S*)\s*(.*)", re.IGNORECASE | re.DOTALL)
_NEXT_MESSAGE = re.compile(r"\n(?!\t)")
_PLACES = (
    re.compile(r"^([^\n]{1,300}?):(\d{1,9})\b"),
    re.compile(r"\bat ([^\n;]{1,300}); line (\d{1,9})\b"),  # LaTeXML's way.
)


class Line(NamedTuple):
    severity: str
    """Empty for a line that is no message."""
    category: str
    what: str
    details: str
    file: str = ""
    number: int = 0


def read_log(log: str, main: str = "", files: Collection[str] = ()) -> list[Line]:
    """The worst first. `files` are the names in the source's bundle, and `main` is one of them."""
    lines = []
    for text in filter(None, _NEXT_MESSAGE.split(log)):
        if match := _MESSAGE.fullmatch(text):
            severity, category, what, details = match.groups()
            line = Line(severity.lower(), category, what, details.replace("\n\t", "\n"))
            lines.append(_placed(line, main, files))
        else:
            lines.append(Line("", "", "", text))
    return sorted(lines, key=lambda line: -("", *SEVERITIES).index(line.severity))


def _placed(line: Line, main: str, files: Collection[str]) -> Line:
    for match in filter(None, (pattern.search(line.details) for pattern in _PLACES)):
        for name in (match[1], posixpath.join(posixpath.dirname(main), match[1])):
            if name in files:
                details = line.details if match.start() else line.details[match.end() :].lstrip(": ")
                return line._replace(details=details, file=name, number=int(match[2]))
    return line
