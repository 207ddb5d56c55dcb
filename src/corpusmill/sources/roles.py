"""Tells a paper from the other whole documents that lie beside it."""

import re
from typing import NamedTuple

from corpusmill.sources import names
from corpusmill.sources.traits import Traits

SURE = 4
LIKELY = 2
"""From this weight on, a document is taken for something other than the paper."""


class Role(NamedTuple):
    name: str
    classes: frozenset[str]
    telling_names: re.Pattern[str]
    """Words in a path that settle it."""
    weak_names: frozenset[str]
    """Words that papers have in their names too, as in `linear-response.tex`."""
    title: re.Pattern[str]


def _role(name: str, classes: str, telling_names: str, weak_names: str, title: str) -> Role:
    return Role(
        name,
        frozenset(classes.split()),
        re.compile(rf"\b(?:{telling_names})\b"),
        frozenset(weak_names.split()),
        re.compile(rf"\b(?:{title})\b"),
    )


_ROLES = (
    _role(
        "a standalone figure",
        "standalone minimal",
        r"tikz\w*",
        "fig figs figure figures table tables plot diagram",
        "(?!)",
    ),
    _role(
        "a part of another document",
        "subfiles",
        "(?!)",
        "chapter chapters ch chap section sections sec",
        "(?!)",
    ),
    _role(
        "a supplement",
        "",
        r"supp|suppl\w*|sup+ ?mat\w*|supporting info\w*|appendix|appendices|esi|anc",
        "si sm sup app supporting extra additional",
        r"^(?:\w+ ){0,2}(?:supplement\w*|appendix|appendices)"
        r"|supplement\w* (?:materials?|information|methods)"
        r"|supporting information|supplement(?:ary)?$",
    ),
    _role(
        "a letter",
        "letter scrlttr2 newlfm lettre dinbrief moderncv",
        r"cover ?letter|rebuttal|(?:response|reply|answer)s? ?(?:to|letter|referee|review)\w*|referees?"
        r"|reviewers?",
        "cover letter response responses reply replies review reviews answer answers revision highlights",
        r"cover letter|rebuttal"
        r"|(?:response|reply|replies|answer)s? to (?:the )?(?:referee|review|editor|comment)\w*"
        r"|author response",
    ),
    _role(
        "slides or a poster",
        "beamer a0poster tikzposter baposter sciposter powerdot",
        "slides|poster",
        "talk presentation",
        "(?!)",
    ),
    _role(
        "a class's sample or manual",
        "ltxdoc ltxguide",
        r"bare \w+|\w*(?:template|samp)|sample (?:sig|acm|manu|auth|xe|lua|franklin)\w*|samplepaper|howto|"
        r"(?:els|llncs?|aa|ams|nat|jpp) ?(?:doc|dem|notes)|\w+ ?guide|authguide|instructions",
        "sample samples example examples demo doc docs manual test readme formatting",
        r"templates?$|(?:latex|article|paper|manuscript|journal) template|template (?:for|article|paper)"
        r"|^(?:an? )?(?:sample|example) (?:\w+ ){0,3}(?:paper|article|document|manuscript|file)"
        r"|(?:formatting|author|submission|style) (?:instructions|guidelines|guide)|bare demo"
        r"|user s? ?(?:guide|manual)"
        r"|(?:instructions|guidelines|guide) (?:for|to) (?:\w+ ){0,3}(?:authors?|proceedings|submissions?)"
        r"|how to (?:use|prepare|write)|(?:document|latex) class|class file|title (?:goes |is )?here"
        r"|name of the title"
        r"|^(?:insert )?(?:your|contribution|conference paper|manuscript) title",
    ),
    _role(
        "an earlier version",
        "",
        r"old|backups?|bak|obsolete|deprecated|diff|latexdiff|conflicted copy",
        "copy orig original previous archive unused tmp temp scratch notes todo outline",
        "(?!)",
    ),
)
_FIGURE, _, _, _LETTER, _, _SAMPLE, _ = _ROLES
SAMPLE = _SAMPLE.name
_HEADINGS_OF_A_PAPER = 3
_DRAWINGS = frozenset({"tikzpicture", "pspicture"})


def side_role(path: str, traits: Traits, marks: frozenset[str], title: str) -> tuple[int, str]:
    """How strongly a document seems to be something other than the paper, and what.

    `marks` and `title` cover the files that it inputs.
    """
    words = _path_words(path)
    spaced = " ".join(words)
    weights = []
    for role in _ROLES:
        weight = SURE * (traits.document_class in role.classes) + 3 * bool(role.title.search(title))
        if role.telling_names.search(spaced):
            weight += LIKELY
        elif role.weak_names.intersection(words):
            is_full = title and ("abstract" in marks or traits.headings >= _HEADINGS_OF_A_PAPER)
            weight += 1 if is_full and not _says_only(role, path) else LIKELY
        if role is _SAMPLE:
            weight += (traits.quotations >= 8) + bool(marks & {"lipsum", "blindtext"})
        if role is _FIGURE and marks & _DRAWINGS and not (title or traits.headings or "abstract" in marks):
            weight += LIKELY
        if role is _LETTER and marks & {"letter", "opening"}:
            weight += SURE
        weights.append((weight, role.name))
    return max(weights, key=lambda weighed: weighed[0])


def is_sample_title(title: str) -> bool:
    return bool(_SAMPLE.title.search(title))


def is_side_name(name: str) -> bool:
    """Whether a folder is named as a part of a project is, rather than as a paper."""
    spaced = " ".join(names.words(name))
    return any(role.telling_names.search(spaced) or _says_only(role, name) for role in _ROLES)


def _path_words(path: str) -> list[str]:
    return names.words(names.join(names.parent(path), names.stem(path)))


def _says_only(role: Role, path: str) -> bool:
    """Whether the name of the file, or of a folder above it, is one of the role's words and no more."""
    parts = [*names.parent(path).split("/"), names.stem(path)]
    return any(
        "".join(word for word in names.words(part) if not word.isdigit()) in role.weak_names for part in parts
    )
