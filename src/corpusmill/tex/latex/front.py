"""Title, authors, affiliations, abstract and keywords, however the class spells them."""

import re
from dataclasses import dataclass, field
from functools import partial

from corpusmill.tex.bindings import core
from corpusmill.tex.engine import Engine
from corpusmill.tex.latex.counters import macro_text
from corpusmill.tex.latex.definitions import Hooks
from corpusmill.tex.page import NORMAL, Element, plain_text, without_notes
from corpusmill.tex.primitives.files import Packages
from corpusmill.tex.tokens import Tokens, braced, key_values, split, trimmed

_AND = ("\\and", "\\And", "\\AND", "\\alignauthor")
_MARKS = re.compile(r'<sup\b.*?</sup>|<math [^>]*alttext="(?:\{\})?[\^\\{][^"]*".*?</math>', re.DOTALL)
_BETWEEN_NAMES = re.compile(r",(?!\s*(?:Jr|Sr|I{2,3})\b)|;|·|&|\b(?:and|AND|und)\b")
_PLACE = re.compile(
    r"@|\d|https?:|\b(?:univ|instit|depart|dept|labor|school|cent(?:er|re)|college|facult|academ|research|inc\b)",
    re.IGNORECASE,
)
_BREAK = '<br class="ltx_break"/>'


@dataclass
class Front:
    waiting: list[tuple[str, Tokens]] = field(default_factory=list)
    """Items are set late, because they may use macros that are defined after them."""
    items: list[tuple[str, str]] = field(default_factory=list)
    abstract: str = ""
    keywords: list[str] = field(default_factory=list)


def _item(tex: Engine, role: str) -> None:
    tex.star()
    mark = tex.optional()
    tex.audit.excuse(mark or [])
    tokens = tex.argument()
    tex.audit.excuse(tokens)
    if role == "affiliation" and "organization" in (parts := key_values(tokens)):
        tokens = [token for value in parts.values() for token in (", ", *value)][1:]
    if mark and re.fullmatch(r"[\w,* ]{1,7}", "".join(mark)) and role in ("author", "affiliation"):
        superscript = ["\\textsuperscript", *braced(mark)]
        tokens = tokens + superscript if role == "author" else superscript + tokens
    if role == "author" and tex.peek().startswith("["):
        tex.optional()
    if not tex.in_style_file:
        tex.state(Front).waiting.append((role, tokens))


for _role, _names in {
    "title": "title front@title",
    "subtitle": "subtitle",
    "author": "author authors front@author",
    "affiliation": "affiliation affil address institute affiliations altaffiliation curraddr",
    "contact": "front@contact",
    "date": "date",
    "note": "front@note",
}.items():
    core.command(_names)(partial(_item, role=_role))


@core.command("email emailAdd ead emailaddress")
def email(tex: Engine) -> None:
    """Inside an author or an address it is text, and elsewhere an item of its own."""
    tex.optional()
    address = ["\\texttt", *braced(tex.argument())]
    tex.push([" ", *address] if _is_running_text(tex) else ["\\front@contact", *braced(address)])


def _is_running_text(tex: Engine) -> bool:
    return not tex.state(Packages).in_preamble and not tex.page.between_paragraphs


@core.command("thanks titlenote authornote")
def thanks(tex: Engine) -> None:
    tex.optional()
    tex.push(["\\thanks@note" if _is_running_text(tex) else "\\front@note"])


@core.command("maketitle front@finish")
def make_title(tex: Engine) -> None:
    front = tex.state(Front)
    while front.waiting:
        waiting, front.waiting = front.waiting, []
        for role, tokens in waiting:
            parts = split(tokens, *_AND) if role in ("author", "affiliation") else [tokens]
            front.items += [(role, text) for part in parts if (text := tex.render(trimmed(part)))]
        tex.spend(100, "\\maketitle")


def _in_place(tex: Engine, command: str) -> bool:
    """What the preamble gives is kept for the start of the document."""
    if not tex.state(Packages).in_preamble:
        return True
    name = tex.groups[-1].kind
    tokens = tex.body() if name == tex.environment else tex.argument()
    tex.state(Hooks).append("front matter", [command, *braced(tokens)])
    return False


def _open(tex: Engine, kind: str, title: str) -> None:
    """Open the abstract or the keywords, whose text is noted when they close."""
    is_command = tex.groups[-1].kind != tex.environment and tex.skip_spaces() == "{"
    page, front = tex.page, tex.state(Front)
    element: Element = page.open_block("div", f'class="ltx_{kind}"', kind)
    page.add_block(f'<h6 class="ltx_title ltx_title_{kind}">{macro_text(tex, title)}</h6>')
    start = len(page.parts)

    def note() -> None:
        markup = without_notes("".join(page.parts[start:])).partition('<div class="ltx_keywords"')[0]
        if kind == "abstract":
            front.abstract = front.abstract or markup
        else:
            words = re.split(r"[,;·•]|\s[–—-]\s|—", plain_text(markup))
            front.keywords += [word for part in words if (word := part.strip(" ."))]

    element.on_close = note
    if is_command:
        tex.run_argument(NORMAL)
        while kind == "abstract" and tex.skip_spaces() == "{":
            tex.write(" ")
            tex.run_argument(NORMAL)
        element.close()
    else:
        tex.groups[-1].after.append(element.close)


@core.environment("abstract abstracts")
def abstract(tex: Engine) -> None:
    tex.optional()
    if _in_place(tex, "\\abstract"):
        _open(tex, "abstract", "\\abstractname")


@core.environment("keywords keyword IEEEkeywords")
def keywords(tex: Engine) -> None:
    tex.optional()
    if _in_place(tex, "\\keywords"):
        if tex.groups[-1].kind != tex.environment and tex.skip_spaces() == "{":
            tex.push(braced([", " if token == "\\and" else token for token in tex.argument()]))
        _open(tex, "keywords", "\\keywordsname")


def header(front: Front) -> str:
    """The top of the page."""
    texts = {role: text for role, text in front.items}
    markup = ""
    if "title" in texts:
        markup += f'<h1 class="ltx_title ltx_title_document">{texts["title"]}</h1>\n'
    if "subtitle" in texts:
        markup += f'<div class="ltx_subtitle">{texts["subtitle"]}</div>\n'
    people = ""
    for role, text in front.items:
        if role == "author":
            people += f'<span class="ltx_creator ltx_role_author"><span class="ltx_personname">{text}</span></span>\n'
        elif role in ("affiliation", "contact"):
            kind = "email" if role == "contact" else role
            people += f'<span class="ltx_contact ltx_role_{kind}">{text}</span>\n'
    markup += people and f'<div class="ltx_authors">\n{people}</div>\n'
    if "date" in texts:
        markup += f'<div class="ltx_dates">{texts["date"]}</div>\n'
    return markup + "".join(
        f'<div class="ltx_pubnote">{text}</div>\n' for role, text in front.items if role == "note"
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
