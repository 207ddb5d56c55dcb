r"""AMS-TeX's references, `\ref\key A \by ... \paper ... \endref`."""

from corpusmill.tex.bindings import Bindings
from corpusmill.tex.engine import Engine
from corpusmill.tex.tokens import Tokens, braced, trimmed

bindings = Bindings()

_LABELS = ("\\key", "\\no")
_NAMES = """key no by manyby paper paperinfo jour vol yr issue page pages book inbook bookinfo ed eds publ
    publaddr finalinfo miscnote lang moreref transl procinfo"""
_FIELDS = {"\\" + name for name in _NAMES.split()}


@bindings.command("ref")
def reference(tex: Engine) -> None:
    fields: list[tuple[str, Tokens]] = [("", [])]
    depth = 0
    for token in tex.until(["\\endref"]):
        depth += (token == "{") - (token == "}")
        if token in _FIELDS and not depth:
            fields.append((token, []))
        elif token == "\\bysame" and not depth:
            fields.append(("\\by", [token]))
        else:
            fields[-1][1].append(token)
    label = next((trimmed(value) for name, value in fields if name in _LABELS), [])
    values = [braced(text) for name, value in fields if name not in _LABELS and (text := trimmed(value))]
    entry = [token for value in values for token in (", ", *value)][1:]
    tex.push(["\\bibitem", "[", *braced(label), "]", *braced(label), *entry, "."])
