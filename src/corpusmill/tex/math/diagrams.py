"""The commutative diagrams of amscd, rewritten as matrices."""

import re

from corpusmill.tex.bindings import core
from corpusmill.tex.engine import Engine
from corpusmill.tex.tokens import name_of

_LABEL = r"((?:\{(?:[^{}]|\{[^{}]*\})*\}|\\[A-Za-z]+(?![A-Za-z])|[^{}@]){0,200}?)"
_ARROW = re.compile(rf"@ ?(?:([<>AV]){_LABEL}\1{_LABEL}\1|([=|.]))")
_HORIZONTAL = {">": "\\xrightarrow", "<": "\\xleftarrow"}
_VERTICAL = {"V": "\\downarrow", "A": "\\uparrow"}


def _arrow(match: re.Match[str]) -> str:
    direction, first, second, plain = match.groups()
    if direction in _HORIZONTAL:
        return f"&{_HORIZONTAL[direction]}[{{{second}}}]{{{first}}}&"
    if direction:
        return f"{{\\scriptstyle {first}}}\\Big{_VERTICAL[direction]}{{\\scriptstyle {second}}}&&"
    return {"=": "&=&", "|": "\\Big\\|&&", ".": "&&"}[plain]


def _row(source: str) -> str:
    return _ARROW.sub(_arrow, source).strip().removesuffix("&&")


@core.expandable("CD")
def diagram(tex: Engine) -> None:
    rows = name_of(tex.body("\\endCD")).split("\\\\")
    tex.push_source("\\matrix\\relax " + "\\\\".join(map(_row, rows)))


core.macro("endCD", "", "\\endmatrix")
