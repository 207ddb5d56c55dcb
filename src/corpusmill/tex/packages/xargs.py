"""xargs and twoopt: definitions with several optional arguments."""

from functools import partial

from corpusmill.tex.bindings import Bindings
from corpusmill.tex.engine import Engine
from corpusmill.tex.latex.definitions import new_command, new_environment
from corpusmill.tex.meanings import Parameter
from corpusmill.tex.parameters import mandatory, optional
from corpusmill.tex.quantities import number_in
from corpusmill.tex.tokens import Tokens, key_values

bindings = Bindings()


def _count(tex: Engine) -> int:
    return min(number_in(tex, tex.optional()), 9)


def _numbered_defaults(tex: Engine) -> list[Parameter]:
    """As in `[3][1=a, 3=b, usedefault]`."""
    count, defaults = _count(tex), key_values(tex.optional() or [])

    def parameter(default: Tokens | None) -> Parameter:
        if default is None:
            return mandatory
        read = optional(default)
        return (lambda tex: read(tex) or default) if "usedefault" in defaults else read

    return [parameter(defaults.get(str(index + 1))) for index in range(count)]


def _two_defaults(tex: Engine) -> list[Parameter]:
    count = _count(tex)
    return [optional(tex.optional() or []), optional(tex.optional() or []), *[mandatory] * (count - 2)]


for _suffix, _read in {"x": _numbered_defaults, "twoopt": _two_defaults}.items():
    bindings.command(f"newcommand{_suffix} renewcommand{_suffix} DeclareRobustCommand{_suffix}")(
        partial(new_command, read=_read)
    )
    bindings.command(f"providecommand{_suffix}")(partial(new_command, read=_read, provide=True))
bindings.command("newenvironmentx renewenvironmentx")(partial(new_environment, read=_numbered_defaults))
