r"""`\def`, `\let` and their prefixes, and which definitions are refused."""

from functools import partial

from corpusmill.tex.bindings import core, words
from corpusmill.tex.engine import Engine
from corpusmill.tex.lexer import tokenize
from corpusmill.tex.meanings import Character, Command, Macro, Meaning, Parameter, Symbol
from corpusmill.tex.parameters import delimited, mandatory
from corpusmill.tex.quantities import after_assignment, character_of, read_number, skip_equals, take_global
from corpusmill.tex.tokens import Tokens, is_text, singles, usable

_STRUCTURE = words("""
    part chapter section subsection subsubsection paragraph subparagraph appendix appendices maketitle title
    author date thanks and And AND address affiliation affil institute inst email keywords keyword abstract
    abstracts caption subcaption figure figure* table table* tabular tabular* array equation eqnarray
    eqnarray* align subequations itemize enumerate description item list trivlist quote quotation verse
    center footnote footnotemark footnotetext label ref eqref pageref cite citep citet citealt citealp
    nocite citeauthor citeyear citeyearpar shortcite newcite bibitem thebibliography bibliography
    bibliographystyle newtheorem spnewtheorem proof url href includegraphics verb verbatim document
    tableofcontents titlepage frontmatter algorithm algorithmic input include usepackage newcommand
    renewcommand providecommand begin end par [ ] ( ) \\ hline cline multicolumn emph textbf textit texttt
    normalsize small footnotesize scriptsize tiny large Large LARGE huge Huge rm bf it sf tt sc sl em cal
    twocolumn onecolumn LaTeX TeX refstepcounter stepcounter setcounter addtocounter newcounter marginpar
    today references acknowledgments acknowledgements matrix pmatrix cases frac text subtitle orcid
    institution minipage newenvironment
""")
STRUCTURAL = frozenset(f"\\{end}{name}" for name in _STRUCTURE for end in ("", "end"))
"""Style files redefine these for the sake of layout, which would cost the page its structure."""
_LAYOUT = frozenset(["\\halign", "\\ialign", "\\vtop", "\\output", "\\shipout", "\\insert"])
_INNOCENT = frozenset(
    tokenize(
        r"\@arabic\@roman\@Roman\@alph\@Alph\@startsection\z@\@plus\@minus\p@\@ifstar\@ifnextchar\@empty"
    )
)


class Pinned(set[str]):
    """Names from the user's bindings, which no package or style file may replace."""


class Stored(dict[str, Macro]):
    r"""Macros that were defined outside style files: in some, a class keeps text for `\maketitle`."""


class TitlePage(set[str]):
    r"""The tokens of the definitions of `\maketitle` by classes and authors."""


def install(tex: Engine, name: str, meaning: Meaning | None, *, globally: bool = False) -> None:
    """Define a name, unless that trades something that the engine knows for page layout."""
    if name.endswith("maketitle") and isinstance(meaning, Macro):
        tex.state(TitlePage).update(meaning.body)
    if name[:1] in ("\\", "~", "^") and name != "^" and not _refused(tex, name, meaning):
        tex.define(name, meaning, globally=globally)
        if not tex.in_style_file and isinstance(meaning, Macro):
            tex.state(Stored)[name] = meaning
            if name == "\\@currentlabel":
                tex.assign("relabelled", (tex.values.get("target"), meaning.body))


def _refused(tex: Engine, name: str, meaning: Meaning | None) -> bool:
    if name not in tex.meanings:
        return False
    if tex.in_style_file and name in tex.state(Pinned):
        return True
    if tex.meanings[name] is not tex.builtins.get(name) or name.startswith(("\\the", "\\@temp", "\\if")):
        return name == "\\thebibliography" and tex.in_style_file
    if name in ("\\par", "\\end", "\\begin") or (tex.in_style_file and (name in STRUCTURAL or "@" in name)):
        return True
    return isinstance(meaning, Macro) and not tex.plain and any(map(_is_layout, meaning.body))


def _is_layout(token: str) -> bool:
    return token[0] == "\\" and (
        token in _LAYOUT or ("@" in token[1:] and len(token) > 2 and token not in _INNOCENT)
    )


def read_name(tex: Engine) -> str:
    tex.skip_spaces()
    return tex.next_single()


def _parameter_text(tex: Engine) -> tuple[Tokens, list[Parameter], str]:
    text: Tokens = []
    while tex.peek() not in ("{", "}", ""):
        text.append(tex.next())
    if not text:
        return [], [], ""
    text = singles(text)
    pieces: list[Tokens] = [[]]
    tokens = iter(text)
    for token in tokens:
        if token != "#":
            pieces[-1].append(token)
        elif next(tokens, None) is not None:
            pieces.append([])
    parameters = [delimited(piece) if piece else mandatory for piece in pieces[1:]]
    if text[-1] == "#" and parameters:
        parameters[-1] = _up_to_brace
    return pieces[0], parameters, "".join(text)


def _up_to_brace(tex: Engine) -> Tokens:
    tokens = tex.until(["{"])
    tex.stack.append("{")
    return tokens


def _define(tex: Engine, *, expand: bool, globally: bool) -> None:
    protected = "\\protected" in tex.prefixes
    globally |= take_global(tex)
    name = read_name(tex)
    prefix, parameters, signature = _parameter_text(tex)
    body = tex.argument()
    if "@" not in name:
        tex.audit.excuse(body)
    if expand:
        body = tex.expanded(body)
    macro = Macro(name, body, parameters, signature, prefix=prefix, protected=protected)
    install(tex, name, macro, globally=globally)
    after_assignment(tex)


core.add("def", Command(partial(_define, expand=False, globally=False)))
core.add("gdef", Command(partial(_define, expand=False, globally=True)))
core.add("edef protected@edef", Command(partial(_define, expand=True, globally=False)))
core.add("xdef protected@xdef", Command(partial(_define, expand=True, globally=True)))
core.add("global", Command(lambda tex: tex.prefixes.add("\\global")))
core.add("protected", Command(lambda tex: tex.prefixes.add("\\protected")))


def meaning_of(tex: Engine, token: str) -> Meaning | None:
    """What `\\let` copies."""
    if token and is_text(token):
        return Character(token, ord(character_of(token)))
    return tex.meanings.get(token) or tex.known(token)


@core.command("let")
def let(tex: Engine) -> None:
    globally = take_global(tex)
    name = read_name(tex)
    if tex.skip_spaces().startswith("="):
        tex.next_single()
        if tex.peek()[:1].isspace():
            tex.next_single()
    install(tex, name, meaning_of(tex, tex.next_single()), globally=globally)
    after_assignment(tex)


@core.command("futurelet")
def future_let(tex: Engine) -> None:
    globally = take_global(tex)
    name, first, ahead = read_name(tex), tex.next_single(), tex.peek()
    if ahead and is_text(ahead):
        ahead = " " if ahead[0].isspace() else ahead[0]
    install(tex, name, meaning_of(tex, ahead), globally=globally)
    tex.push([first] if first else [])


def character(code: int) -> str:
    return usable(chr(code)) if 0 <= code <= 0x10FFFF else ""


def read_character_definition(tex: Engine) -> tuple[str, int, bool]:
    """The name, its code, and whether the definition is global."""
    globally, name = take_global(tex), read_name(tex)
    skip_equals(tex)
    return name, read_number(tex), globally


@core.command("chardef")
def char_def(tex: Engine) -> None:
    name, code, globally = read_character_definition(tex)
    meaning = Character("", code)
    meaning.run, meaning.math = Symbol(character(code)).run, None
    install(tex, name, meaning, globally=globally)


@core.command("afterassignment")
def after(tex: Engine) -> None:
    tex.values["afterassignment"] = tex.next_single()
