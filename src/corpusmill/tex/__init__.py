"""LaTeX and plain TeX to XHTML with MathML. `docs/tex.md` is the manual."""

from corpusmill.tex.bindings import Bindings
from corpusmill.tex.conversion import Paper, convert
from corpusmill.tex.engine import Engine
from corpusmill.tex.user import BindingError, UserBindings

__all__ = ["BindingError", "Bindings", "Engine", "Paper", "UserBindings", "convert"]
