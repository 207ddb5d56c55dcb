"""TeX with no macros left in it to MathML, through math-core."""

import re
from functools import lru_cache

from math_core import LatexError, LatexToMathML

_CONVERTER = LatexToMathML(fancy_error=False, allow_unreliable_rendering=True)
_MAX_REPAIRS = 40
_ERROR = re.compile(r"(\d+): (.*)", re.DOTALL)
_TOKEN = re.compile(r"\\[A-Za-z]+|\\?.", re.DOTALL)
_SIZE_BEFORE = re.compile(r"(\\[Bb]igg?[lrm]?|\\middle|\\left|\\right)\s*$")
_NOT_BEFORE = re.compile(r"\\not\s*$")
_HTML = re.compile(r"</?(?:span|b|i|code|em|a|s|u|sup|sub)\b[^>]*>")


class Unconvertible(Exception):
    """math-core does not take the formula. The argument is its reason."""


@lru_cache(maxsize=4096)
def is_command(name: str) -> bool:
    """Whether math-core knows this control sequence."""
    try:
        _CONVERTER.convert_with_local_state(name, displaystyle=False)
    except LatexError as error:
        return "Unknown command" not in str(error)
    return True


def convert(source: str, *, display: bool = False) -> str:
    """The children of a `math` element."""
    for _ in range(_MAX_REPAIRS):
        try:
            mathml = _CONVERTER.convert_with_local_state(source, displaystyle=display)
        except LatexError as error:
            source = _repaired(source, str(error))
        else:
            mathml = mathml[mathml.index(">") + 1 : -len("</math>")].replace("&ApplyFunction;", "\u2061")
            return _HTML.sub("", mathml) if "<mtext><" in mathml else mathml
    raise Unconvertible("Too many repairs")


def _repaired(source: str, error: str) -> str:
    """Rewrite something that TeX accepts and math-core does not."""
    match = _ERROR.match(error)
    if not match:
        raise Unconvertible(error)
    before, reason = source[: int(match[1])], match[2]
    rest = source[len(before) :]
    token = _TOKEN.match(rest)
    after = rest[token.end() :] if token else ""
    if "Duplicate sub" in reason:
        return f"{before}{{}}{rest}"
    if "limits" in reason and token:
        return before + " " + after
    if "parenthesis after" in reason and (size := _SIZE_BEFORE.search(before)):
        return (
            before + "." + rest if size[1] in ("\\left", "\\right") else before[: size.start()] + " " + rest
        )
    if "after \\not" in reason and (negation := _NOT_BEFORE.search(before)):
        return before[: negation.start()] + r"/\!\!\!" + rest
    if before.rstrip().endswith(("^", "_")) and not rest.startswith("{"):
        return f"{before}{{{token[0] if token else ''}}}{after}" if rest[:1] != "}" else before + "{}" + rest
    if rest in ("^", "_"):
        return before
    raise Unconvertible(reason)
