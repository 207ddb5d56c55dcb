"""mhchem: chemical formulas and reactions."""

import re

from corpusmill.tex.bindings import Bindings
from corpusmill.tex.engine import Engine

_REWRITES = {
    r"\$": "",
    r"<=>": r"\\rightleftharpoons{}",
    r"<->": r"\\leftrightarrow{}",
    r"->": r"\\rightarrow{}",
    r"<-": r"\\leftarrow{}",
    r"\^(\d*[+-]|\d+)": r"^{\1}",
    r"(?<=[A-Za-z)\]])(\d+)": r"_{\1}",
    r"(?<=[A-Za-z)\]}])([+-])(?= |$)": r"^{\1}",
}

bindings = Bindings()


@bindings.expandable("ce ch")
def chemical(tex: Engine) -> None:
    source = tex.name()
    for pattern, replacement in _REWRITES.items():
        source = re.sub(pattern, replacement, source)
    tex.push_source(rf"\ensuremath{{\mathrm{{{source}}}}}")
