"""A document's properties, read from the markup of its front matter."""

import re

from corpusmill.tex.latex.front import Front
from corpusmill.tex.page import plain_text, without_notes

_MARKS = re.compile(
    r'<sup\b.*?</sup>|<math [^>]*alttext="[{} ]*(?:\^|\\(?:d?dagger|d?dag|ast|star)\b)[^"]*".*?</math>',
    re.DOTALL,
)
_MARK = "\x04"
_BETWEEN_NAMES = re.compile(r"\x04|,(?!\s*(?:Jr|Sr|I{2,3})\b)|;|·|&|\b(?:and|And|AND|und)\b")
_PLACE = re.compile(
    r"@|\d|https?:|\b(?:univ|instit|depart|dept|labor|school|cent(?:er|re)|college|facult|academ|research|inc\b)",
    re.IGNORECASE,
)
_TOP_OF_PAGE = 20_000
_UNDER_ABSTRACT = re.compile(
    r">\s*Abstract[.:]?\s*(?:<(?!h\d|section)[^>]*>\s*)+?([^<\s].{100,}?)</p>", re.IGNORECASE | re.DOTALL
)
_BREAK = '<br class="ltx_break"/>'
_MAX_TEXT_ABOVE_TITLE = 400
_CENTRED = '<p class="ltx_p ltx_align_center">'
_LINES_IN_ONE_FONT = re.compile(
    rf'{_CENTRED}\s*(<span class="ltx_text[^"]*(?:bold|large)[^"]*">).*?</span>'
    rf'(?:(?:\s|{_BREAK}|</p>|</div>|<div class="ltx_para">|{_CENTRED})*\1(?!abstract).*?</span>)*',
    re.DOTALL | re.IGNORECASE,
)


def properties(front: Front) -> dict[str, str | list[str]]:
    title, authors, affiliations = "", [], []
    for role, markup in front.items:
        lines = _lines(markup)
        if role == "title":
            title = " ".join(lines).replace(_MARK, "").strip()
        elif role == "affiliation":
            affiliations += _places(lines)
        elif role == "author" and lines:
            count = _lines_of_names(lines)
            authors += [_name(text) for line in lines[:count] for text in _BETWEEN_NAMES.split(line)]
            affiliations += _places(lines[count:])
    found: dict[str, str | list[str]] = {
        "title": title,
        "authors": list(dict.fromkeys(name for name in authors if re.search(r"[^\W\d]", name))),
        "affiliations": list(dict.fromkeys(affiliations)),
        "abstract": re.sub(r"^Abstract[.:]\s*", "", plain_text(front.abstract)),
        "keywords": front.keywords,
    }
    return {name: value for name, value in found.items() if value}


def _lines(markup: str) -> list[str]:
    """Plain text, with one sign for every superscript mark."""
    text = _MARKS.sub(_MARK, without_notes(markup))
    lines = re.split(f"{_BREAK}|</tr>", re.sub("\u2003|</td>", "; ", text))
    return [text for line in lines if (text := plain_text(line).strip("; "))]


def _name(text: str) -> str:
    return " ".join(word for word in text.split() if "@" not in word).lstrip(". ").rstrip("*†‡§¶ ")


def _places(lines: list[str]) -> list[str]:
    """A mark starts another affiliation."""
    text = ", ".join(line.strip(" ,;") for line in lines if "@" not in line)
    return [place for part in text.split(_MARK) if (place := part.strip(" ,;"))]


def _lines_of_names(lines: list[str]) -> int:
    """The first line has names. So has the next, if the list goes on or its words have marks after them."""
    for count, line in enumerate(lines[1:], 1):
        goes_on = lines[count - 1].endswith((",", " and")) or line.startswith("and ") or _MARK in line
        if not goes_on or line.startswith(_MARK) or _PLACE.search(line):
            return count
    return len(lines)


def from_layout(body: str) -> dict[str, str | list[str]]:
    """The title and abstract of a paper that sets them by hand, as most plain TeX papers do."""
    top = without_notes(body[:_TOP_OF_PAGE].rpartition(">")[0] + ">")
    found: dict[str, str | list[str]] = {}
    lines = _LINES_IN_ONE_FONT.search(top)
    if lines and len(plain_text(top[: lines.start()])) < _MAX_TEXT_ABOVE_TITLE:
        title = plain_text(_MARKS.sub("", lines[0]))
        if title and not title.lower().startswith("abstract"):
            found["title"] = title
    if abstract := _UNDER_ABSTRACT.search(top):
        found["abstract"] = plain_text(abstract[1])
    return found
