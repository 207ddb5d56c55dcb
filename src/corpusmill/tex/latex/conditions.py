"""The tests of the ifthen, etoolbox and xstring packages."""

from collections.abc import Callable
from functools import partial
from string import ascii_letters

from corpusmill.tex.bindings import core
from corpusmill.tex.branches import IF_TRUE
from corpusmill.tex.engine import Engine
from corpusmill.tex.meanings import Macro
from corpusmill.tex.primitives.expansion import RELATIONS, compare, is_defined, same_meaning
from corpusmill.tex.primitives.files import choose
from corpusmill.tex.quantities import dimension_in, keyword, number_in, read_dimension, read_number
from corpusmill.tex.tokens import Tokens, braced, name_of, split, trimmed


def _is_on(tex: Engine, prefix: str = "") -> bool:
    return tex.meanings.get(f"\\if{prefix}{tex.name()}") is IF_TRUE


def _text(tex: Engine) -> str:
    return name_of(tex.argument())


def _passes(tex: Engine) -> bool:
    """Run a test that takes two branches, as etoolbox's `test` does."""
    return name_of(tex.expanded([*tex.argument(), "{", "1", "}", "{", "}"])) == "1"


_ATOMS: dict[str, Callable[[Engine], bool]] = {
    "\\equal": lambda tex: tex.name() == tex.name(),
    "\\boolean": _is_on,
    "\\isodd": lambda tex: number_in(tex, tex.argument()) % 2 == 1,
    "\\isundefined": lambda tex: not is_defined(tex, _text(tex)),
    "\\isempty": lambda tex: not _text(tex),
    "\\lengthtest": lambda tex: tex.within(tex.argument(), partial(compare, tex, read_dimension)),
    "bool": _is_on,
    "togl": partial(_is_on, prefix="toggle@"),
    "test": _passes,
}


def _take(tex: Engine, *spellings: str) -> bool:
    ahead = tex.skip_spaces()
    return any(
        tex.take(word) if word[0] == "\\" else ahead.startswith(word) and keyword(tex, word)
        for word in spellings
    )


def _condition(tex: Engine) -> bool:
    """As in both packages, `and` and `or` bind alike, from left to right."""
    value = _atom(tex)
    while True:
        if _take(tex, "\\and", "\\AND", "and"):
            value &= _atom(tex)
        elif _take(tex, "\\or", "\\OR", "or"):
            value |= _atom(tex)
        else:
            return value


def _atom(tex: Engine) -> bool:
    if _take(tex, "\\not", "\\NOT", "not"):
        return not _atom(tex)
    if _take(tex, "\\(", "("):
        value = _condition(tex)
        _take(tex, "\\)", ")")
        return value
    for word, test in _ATOMS.items():
        if _take(tex, word):
            return test(tex)
    if isinstance(meaning := tex.meanings.get(tex.peek()), Macro):
        tex.next()
        meaning.run(tex)
        return _atom(tex)
    return compare(tex, read_number)


def _holds(tex: Engine, test: Tokens) -> bool:
    # TeX's own \or would be expanded away while a number is read.
    return tex.within(["\\OR" if token == "\\or" else token for token in test], partial(_condition, tex))


def _comparison(tex: Engine, value_in: Callable[[Engine, Tokens], int]) -> bool:
    left, relation = value_in(tex, tex.argument()), RELATIONS.get(_text(tex), RELATIONS["="])
    return bool(relation(left, value_in(tex, tex.argument())))


def _is_empty(tex: Engine, name: str) -> bool:
    meaning = tex.meanings.get(name)
    return isinstance(meaning, Macro) and not meaning.body


_TESTS: dict[str, Callable[[Engine], object]] = {
    "ifthenelse ifboolexpr ifboolexpe": lambda tex: _holds(tex, tex.argument()),
    "ifbool": _is_on,
    "iftoggle": _ATOMS["togl"],
    "ifdef": lambda tex: is_defined(tex, _text(tex)),
    "ifcsdef": lambda tex: is_defined(tex, "\\" + tex.name()),
    "ifdefempty": lambda tex: _is_empty(tex, _text(tex)),
    "ifcsempty": lambda tex: _is_empty(tex, "\\" + tex.name()),
    "ifdefvoid": lambda tex: _is_empty(tex, name := _text(tex)) or not is_defined(tex, name),
    "ifdefequal": lambda tex: same_meaning(tex.meanings.get(_text(tex)), tex.meanings.get(_text(tex))),
    "ifdefstring IfStrEq IfEq": _ATOMS["\\equal"],
    "ifstrequal": lambda tex: _text(tex) == _text(tex),
    "ifstrempty": lambda tex: not tex.argument(),
    "ifblank IfBlankTF @ifempty @ifmtarg": _ATOMS["\\isempty"],
    "ifnumcomp": partial(_comparison, value_in=number_in),
    "ifdimcomp": partial(_comparison, value_in=dimension_in),
    "ifnumodd": _ATOMS["\\isodd"],
    "IfSubStr": lambda tex: tex.name().find(tex.name()) >= 0,
    "IfBeginWith": lambda tex: tex.name().startswith(tex.name()),
    "IfEndWith": lambda tex: tex.name().endswith(tex.name()),
}


def _branch(tex: Engine, test: Callable[[Engine], object]) -> Tokens:
    return choose(tex, test(tex))


for _names, _test in _TESTS.items():
    core.expandable(_names)(partial(_branch, test=_test))


@core.command("whiledo")
def while_do(tex: Engine) -> None:
    test, body = tex.argument(), tex.argument()
    tex.spend(len(test) + len(body) + 50, "\\whiledo")
    if _holds(tex, test):
        tex.push([*body, "\\whiledo", *braced(test), *braced(body)])


@core.expandable("forcsvlist")
def for_list(tex: Engine) -> Tokens:
    handler, items = tex.argument(), [trimmed(item) for item in split(tex.argument(), ",")]
    tex.spend(len(handler) * len(items), "\\forcsvlist")
    return [token for item in items if item for token in (*handler, *braced(item))]


def _range(tex: Engine, first: Tokens, last: Tokens) -> list[Tokens]:
    start, stop = name_of(first), name_of(last)
    if start and stop and start in ascii_letters and stop in ascii_letters:
        return [
            [letter] for letter in ascii_letters[ascii_letters.index(start) : ascii_letters.index(stop) + 1]
        ]
    numbers = range(number_in(tex, first), number_in(tex, last) + 1)
    tex.spend(len(numbers), "\\foreach")
    return [[str(number)] for number in numbers]


@core.command("foreach")
def for_each(tex: Engine) -> None:
    """pgffor's loop, over a list or a range of letters or whole numbers."""
    variables = [token for token in tex.until(list("in")) if token[0] == "\\"]
    items, body = [trimmed(item) for item in split(tex.expanded(tex.argument()), ",")], tex.argument()
    if len(items) == 3 and items[1] == ["..."]:
        items = _range(tex, items[0], items[2])
    for item in reversed(items):
        tex.spend(len(body) + 10, "\\foreach")
        values = zip(variables, split(item, "/") if variables[1:] else [item], strict=False)
        tex.push(
            braced([*(token for name, value in values for token in ("\\def", name, *braced(value))), *body])
        )
