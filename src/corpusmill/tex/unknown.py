"""Control sequences that are in no table: a library may know them, and otherwise they are reported."""

import re
import unicodedata
from contextlib import suppress
from functools import cache, lru_cache

from corpusmill.tex import catalog
from corpusmill.tex.branches import Conditional, looks_conditional
from corpusmill.tex.engine import Engine
from corpusmill.tex.math.formula import add_inline, embed
from corpusmill.tex.math.mathml import is_command
from corpusmill.tex.meanings import Command, Meaning, Symbol
from corpusmill.tex.page import escape
from corpusmill.tex.quantities import read_glue
from corpusmill.tex.tokens import ACTIVE, braced, literal, name_of

_INTERVAL = re.compile(r"[-\d. ]+,[-\d., ]+")
_GREEK = re.compile(r"\\(?:text|up|Up)([A-Za-z]{2,7})")
_ASSIGNMENT_STARTS = tuple(f"={space}{digit}" for space in ("", " ") for digit in "-.0123456789")


@lru_cache(maxsize=4096)
def known(name: str) -> Meaning | None:
    """A symbol of math-core or of pylatexenc's table, an upright Greek letter, or a journal's name."""
    if name.startswith("\\b@"):  # Where LaTeX keeps a citation's number, for authors' own citation macros.
        return Command(lambda tex: tex.push(["\\citenum", *braced(literal(name[3:]))]))
    if not name.startswith("\\") or "@" in name or name.startswith(ACTIVE):
        return None
    if is_command(name):

        def spelled(tex: Engine) -> str:
            return name

        return Command(lambda tex: add_inline(tex, spelled), spelled)
    if name.startswith(("\\text", "\\cyr", "\\CYR")) and (text := _text_symbols().get(name)):
        return Symbol(text)
    if letter := _GREEK.fullmatch(name):
        return _greek(letter[1])
    return _astronomy().get(name) if len(name) > 3 else None


def _greek(name: str) -> Meaning | None:
    spelling = name.upper().replace("LAMBDA", "LAMDA")
    with suppress(KeyError):
        letter = unicodedata.lookup(f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {spelling}")
        return Symbol(letter, f"\\mathrm{{{letter}}}")
    return None


@cache
def _astronomy() -> dict[str, Meaning]:
    """Every class of that field has these, and its `.bib` files use them under any class."""
    tables = filter(None, map(catalog.package, ("journals", "astronomy")))
    return {name: meaning for table in tables for name, meaning in table.meanings.items()}


@cache
def _text_symbols() -> dict[str, str]:
    from pylatexenc.latexencode import get_builtin_uni2latex_dict

    return {name.strip("{}"): chr(code) for code, name in get_builtin_uni2latex_dict().items()}


def undefined(tex: Engine, name: str) -> Meaning:
    """The command is dropped and its arguments are kept, as plain groups."""
    if name.startswith(ACTIVE):
        return Symbol(name.removeprefix(ACTIVE))
    internal = "@" in name
    if not internal:
        tex.warn("undefined", name, "The macro is not defined; the text of its arguments is kept")
    if looks_conditional(tex, name):
        return Conditional(lambda tex: False, guessed=True)

    def skip_settings(tex: Engine) -> None:
        if tex.peek().startswith(_ASSIGNMENT_STARTS):
            tex.next_single()
            read_glue(tex)
        elif tex.peek().startswith(("*", "[")):
            tex.star()
            skip_option_list(tex)
        elif tex.peek() != "{" and not internal:
            tex.write_characters(" ")

    def marked(tex: Engine) -> str:
        return "" if internal else embed(tex, f'<mtext class="ltx_ERROR">{escape(name)}</mtext>', name + " ")

    return Command(skip_settings, marked)


def skip_option_list(tex: Engine) -> None:
    """Drop a bracket after something unknown, unless it holds words."""
    option = tex.optional()
    if option and _INTERVAL.fullmatch(name_of(option)):
        tex.push(["[", *option, "]"])
    elif option and "=" not in (text := name_of(option)) and (" " in text or text[:1].isupper()):
        tex.push(["{", *option, "}", " "])
