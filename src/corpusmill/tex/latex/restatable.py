"""thm-restate: a theorem that a command states again, with the numbers that it had the first time."""

from typing import Any

from corpusmill.tex.bindings import core, nothing
from corpusmill.tex.engine import Engine
from corpusmill.tex.meanings import Command, Macro
from corpusmill.tex.parameters import mandatory
from corpusmill.tex.tokens import braced, literal

_NUMBER_FORMATS = ("\\thechapter", "\\thesection", "\\theequation")
_NO_LABEL = Macro("\\label", [], [mandatory])


def _counters(tex: Engine) -> dict[str, Any]:
    return {key: value for key, value in tex.values.items() if key.startswith("c@")}


def _set_counters(tex: Engine, counters: dict[str, Any]) -> None:
    for key in _counters(tex) | counters:
        tex.assign(key, counters.get(key, 0), globally=True)


@core.command("restatable")
def restatable(tex: Engine) -> None:
    remark, kind, name = tex.optional(), braced(literal(tex.name())), tex.name()
    option = ["[", *braced(remark), "]"] if remark else []
    theorem = ["\\begin", *kind, *option, *tex.body(), "\\end", *kind]
    counters, formats = _counters(tex), {name: tex.meanings.get(name) for name in _NUMBER_FORMATS}

    def restate(tex: Engine) -> None:
        tex.star()
        tex.spend(len(theorem) + len(tex.values), "\\" + name)
        current, group = _counters(tex), tex.begin_group()
        for command, meaning in {**formats, "\\label": _NO_LABEL}.items():
            tex.define(command, meaning)
        _set_counters(tex, counters)
        tex.run_tokens(theorem)
        _set_counters(tex, current)
        tex.end_group(group)

    tex.define("\\" + name, Command(restate), globally=True)
    tex.push(theorem)


core.command("endrestatable")(nothing)
