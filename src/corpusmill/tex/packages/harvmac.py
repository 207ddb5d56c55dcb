r"""harvmac's lists of citations."""

from corpusmill.tex.bindings import Bindings
from corpusmill.tex.engine import Engine
from corpusmill.tex.meanings import Macro
from corpusmill.tex.tokens import Tokens, braced

bindings = Bindings()


def _is_citation(tex: Engine, token: str) -> bool:
    meaning = tex.meanings.get(token)
    return isinstance(meaning, Macro) and meaning.body[:1] in (["\\harvmac@cite"], ["\\ref"])


@bindings.command("refs")
def references(tex: Engine) -> None:
    r"""Of citations in a row only the first shows, so `\refs{\a\b-\c}` numbers three and prints [1-3]."""
    tokens: Tokens = []
    follows_citation = False
    for token in tex.argument():
        is_citation = _is_citation(tex, token)
        hidden = is_citation and follows_citation
        tokens += braced(["\\let", "\\harvmac@cite", "\\@gobble", token]) if hidden else [token]
        follows_citation = is_citation
    tex.push(["[", "\\xref", *braced(tokens), "]"])
