"""The ways in which a macro reads an argument, and the letters that name them."""

from corpusmill.tex.engine import Engine
from corpusmill.tex.meanings import Parameter
from corpusmill.tex.quantities import in_points, read_dimension, read_glue, read_number, skip_equals
from corpusmill.tex.tokens import Tokens

TRUE, FALSE = "\\BooleanTrue", "\\BooleanFalse"
NO_VALUE = "\\NoValue"

mandatory: Parameter = Engine.argument


def optional(default: Tokens, opening: str = "[", closing: str = "]") -> Parameter:
    def read(tex: Engine) -> Tokens:
        tokens = tex.optional(opening, closing)
        return default if tokens is None else tokens

    return read


def delimited(delimiter: Tokens) -> Parameter:
    return lambda tex: tex.until(delimiter)


def flag(token: str) -> Parameter:
    return lambda tex: [TRUE if tex.take(token) else FALSE]


def optional_group(default: Tokens) -> Parameter:
    def read(tex: Engine) -> Tokens:
        if not tex.take("{"):
            return default
        tex.stack.append("{")
        return tex.argument()

    return read


def _equals(tex: Engine) -> Tokens:
    skip_equals(tex)
    return []


LETTERS: dict[str, Parameter] = {
    "m": mandatory,
    "o": optional([]),
    "p": optional([], "(", ")"),
    "b": optional_group([]),
    "s": flag("*"),
    "e": _equals,
    "n": lambda tex: [str(read_number(tex))],
    "d": lambda tex: [in_points(read_dimension(tex))],
    "g": lambda tex: [in_points(read_glue(tex))],
}
