"""A document's properties, read from the markup of its front matter."""

import re

from corpusmill.tex.latex.front import Front
from corpusmill.tex.page import plain_text, without_notes

_MARKS = re.compile(
    r'<sup\b.*?</sup>|<math [^>]*alttext="[{} ]*(?:\^|\\(?:d?dagger|d?dag|ast|star)\b)[^"]*".*?</math>',
    re.DOTALL,
)
_BETWEEN_NAMES = re.compile(r",(?!\s*(?:Jr|Sr|I{2,3})\b)|;|·|&|\b(?:and|AND|und)\b")
_PLACE = re.compile(
    r"@|\d|https?:|\b(?:univ|instit|depart|dept|labor|school|cent(?:er|re)|college|facult|academ|research|inc\b)",
    re.IGNORECASE,
)
_TOP_OF_PAGE = 20_000
_UNDER_ABSTRACT = re.compile(
    r">\s*Abstract[.:]?\s*(?:<[^>]*>\s*)+?([^<\s].{100,}?)</p>", re.IGNORECASE | re.DOTALL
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
        unmarked = _MARKS.sub(";" if role == "author" else "", without_notes(markup))
        lines = [
            text
            for line in re.split(f"{_BREAK}|</tr>", unmarked)
            if (text := plain_text(re.sub(r"\u2003|</td>", ";" if role == "author" else " ", line)))
        ]
        if role == "title":
            title = " ".join(lines)
        elif role == "affiliation":
            affiliations.append(lines)
        elif role == "author" and lines:
            count = _lines_of_names(lines)
            authors += [name.strip() for line in lines[:count] for name in _BETWEEN_NAMES.split(line)]
            affiliations.append(lines[count:])
    places = [", ".join(line.strip(" ,;") for line in lines if "@" not in line) for lines in affiliations]
    found: dict[str, str | list[str]] = {
        "title": title,
        "authors": list(dict.fromkeys(name for name in authors if re.search(r"[^\W\d]", name))),
        "affiliations": list(dict.fromkeys(filter(None, places))),
        "abstract": plain_text(front.abstract),
        "keywords": front.keywords,
    }
    return {name: value for name, value in found.items() if value}


def _lines_of_names(lines: list[str]) -> int:
    """The first line has names. So has the next, if the list goes on and no place is named in it."""
    count = 1
    while count < len(lines) and not _PLACE.search(lines[count]):
        if not (lines[count - 1].endswith((",", ";", " and")) or lines[count].startswith("and ")):
            break
        count += 1
    return count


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
