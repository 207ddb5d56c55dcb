"""The expandable primitives, conditionals included."""

import operator
from collections.abc import Callable
from functools import partial

from corpusmill.tex.bindings import core, nothing
from corpusmill.tex.branches import ELSE, FI, IF_FALSE, IF_TRUE, OR, Conditional, switch
from corpusmill.tex.engine import Engine
from corpusmill.tex.meanings import Character, Command, Macro, Meaning
from corpusmill.tex.numerals import roman
from corpusmill.tex.primitives.definitions import character, install, meaning_of, read_name
from corpusmill.tex.quantities import (
    COUNT,
    TOKS,
    Quantity,
    Register,
    in_points,
    read_dimension,
    read_number,
)
from corpusmill.tex.tokens import ACTIVE, RELAX, Tokens, active, characters, is_text, literal, source_of

DO_NOTHING = Command(nothing)
RELATIONS = {"<": operator.lt, "=": operator.eq, ">": operator.gt}
core.add("relax", DO_NOTHING)


@core.expandable("expandafter")
def expand_after(tex: Engine) -> Tokens:
    first = tex.next_single()
    meaning = tex.meanings.get(tex.peek())
    if meaning is not None and meaning.expandable:
        tex.stack.pop()
        meaning.run(tex)
    return [first] if first else []


@core.expandable("noexpand")
def no_expand(tex: Engine) -> Tokens:
    meaning = tex.meanings.get(tex.peek())
    if tex.peek().startswith("\\") and (meaning is None or meaning.expandable):
        tex.stack[-1] = RELAX
    return []


def _name_up_to_endcsname(tex: Engine) -> str:
    name = "\\"
    while (token := tex.next_expanded()) not in ("\\endcsname", "\\par", ""):
        name += characters(token)
    return name if len(name) > 1 else "\\csname\\endcsname"


@core.expandable("csname")
def cs_name(tex: Engine) -> Tokens:
    name = _name_up_to_endcsname(tex)
    if name not in tex.meanings and not is_defined(tex, name):
        tex.define(name, DO_NOTHING)
    return [name]


def is_defined(tex: Engine, name: str) -> bool:
    """As LaTeX asks it. Short names that only math-core knows, such as `\\R`, are the author's to define."""
    meaning = tex.meanings.get(name) or (tex.known(name) if len(name) > 5 or "@" in name else None)
    return meaning is not None and meaning is not DO_NOTHING


@core.expandable("string")
def string(tex: Engine) -> Tokens:
    text = tex.next_single().removeprefix(ACTIVE)
    return literal(text[1:] if text[:1] == "\\" and tex.values.get("escapechar", 92) < 0 else text)


@core.expandable("the", final=True)
def the(tex: Engine) -> Tokens:
    meaning = tex.meanings.get(tex.peek_expanded())
    tex.next_single()
    if isinstance(meaning, Register) and meaning.kind == TOKS:
        return list(tex.values.get(meaning.key(tex), []))
    if isinstance(meaning, Quantity):
        return [str(meaning.value(tex)) if meaning.kind == COUNT else in_points(meaning.value(tex))]
    return [str(meaning.code)] if isinstance(meaning, Character) else ["0"]


@core.expandable("meaning")
def show_meaning(tex: Engine) -> Tokens:
    token = tex.next_single()
    meaning = meaning_of(tex, token)
    if isinstance(meaning, Macro):
        return literal(f"macro:{meaning.signature}->{source_of(meaning.body)}")
    if isinstance(meaning, Character):
        return literal(f"the {'letter' if meaning.token.isalpha() else 'character'} {meaning.token}")
    return literal(token if meaning else "undefined")


def _general_text(tex: Engine) -> Tokens:
    tex.peek_expanded()
    return tex.argument()


core.expandable("number")(lambda tex: [str(read_number(tex))])
core.expandable("romannumeral")(lambda tex: literal(roman(read_number(tex))))
core.expandable("unexpanded", final=True)(_general_text)
core.expandable("expanded")(lambda tex: tex.expanded(_general_text(tex)))
core.expandable("detokenize")(lambda tex: literal(source_of(_general_text(tex))))
core.expandable("scantokens")(lambda tex: tex.open("", source_of(_general_text(tex)) + "%"))
core.expandable("jobname")(lambda tex: literal(tex.bundle.main.rpartition("/")[2].rpartition(".")[0]))


def with_case(tokens: Tokens, change: Callable[[str], str]) -> Tokens:
    return [change(token) if is_text(token) else token for token in tokens]


core.command("uppercase")(lambda tex: tex.push(with_case(_general_text(tex), str.upper)))


@core.command("lowercase")
def lowercase(tex: Engine) -> None:
    r"""A tilde with a `\lccode` is the idiom for naming another active character."""
    tilde = active(character(tex.values.get(f"lccode{ord('~')}", 0)) or "~")
    tex.push([tilde if token == "~" else token for token in with_case(_general_text(tex), str.lower)])


def same_meaning(first: Meaning | None, second: Meaning | None) -> bool:
    if isinstance(first, Macro) and isinstance(second, Macro):
        return first.same_as(second)
    if isinstance(first, Character) and isinstance(second, Character):
        return first.code == second.code
    if isinstance(first, Register) and isinstance(second, Register):
        return first.identity == second.identity
    return first is second


def _ifx(tex: Engine) -> bool:
    first, second = (
        meaning_of(tex, token) if token in tex.meanings or len(token) not in range(2, 6) else None
        for token in (tex.next_single(), tex.next_single())
    )
    return same_meaning(first, second)


def _compared(tex: Engine) -> str:
    r"""The next character for `\if` and `\ifcat`. All control sequences are alike."""
    token = tex.first_of(tex.next_expanded())
    meaning = tex.meanings.get(token)
    token = meaning.token if isinstance(meaning, Character) else {"\\bgroup": "{"}.get(token, token)
    return RELAX if token.startswith("\\") else token


def _category(tex: Engine) -> object:
    token = _compared(tex)
    return tex.lexer.category(token) if token and is_text(token) else token


def compare(tex: Engine, read: Callable[[Engine], int]) -> bool:
    left = read(tex)
    relation = RELATIONS.get(tex.peek_expanded()[:1])
    if relation:
        tex.next_single()
    return bool((relation or operator.eq)(left, read(tex)))


@core.expandable("unless")
def unless(tex: Engine) -> None:
    if isinstance(inner := tex.meanings.get(tex.next()), Conditional):
        Conditional(lambda tex: not inner.test(tex)).run(tex)


@core.command("newif")
def new_if(tex: Engine) -> None:
    for name, meaning in switch(read_name(tex)[3:]).items():
        install(tex, name, meaning)


_TESTS: dict[str, Callable[[Engine], bool | int]] = {
    "if": lambda tex: characters(_compared(tex)) == characters(_compared(tex)),
    "ifcat": lambda tex: _category(tex) == _category(tex),
    "ifx": _ifx,
    "ifnum": partial(compare, read=read_number),
    "ifdim": partial(compare, read=read_dimension),
    "ifodd": lambda tex: read_number(tex) % 2 == 1,
    "ifcase": read_number,
    "ifdefined": lambda tex: (name := tex.next_single()) in tex.meanings or is_defined(tex, name),
    "ifcsname": lambda tex: (name := _name_up_to_endcsname(tex)) in tex.meanings or is_defined(tex, name),
    "ifmmode": lambda tex: tex.in_math,
    "ifvmode": lambda tex: not tex.in_math and tex.page.between_paragraphs,
    "ifhmode": lambda tex: not tex.in_math and not tex.page.between_paragraphs,
    "ifinner": lambda tex: False,
    "ifvoid": lambda tex: f"box{read_number(tex)}" not in tex.values,
    "ifhbox": lambda tex: f"box{read_number(tex)}" in tex.values,
    "ifvbox": lambda tex: f"box{read_number(tex)}" in tex.values,
}
for _name, _test in _TESTS.items():
    core.add(_name, Conditional(_test))
core.meanings |= {"\\iftrue": IF_TRUE, "\\iffalse": IF_FALSE, "\\else": ELSE, "\\or": OR}
core.add("fi repeat", FI)
