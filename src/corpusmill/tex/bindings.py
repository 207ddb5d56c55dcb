r"""Tables of meanings. The built-in ones and a user's Python file are written in the same way."""

import re
from collections.abc import Callable

from corpusmill.tex.branches import switch
from corpusmill.tex.engine import Engine
from corpusmill.tex.meanings import Action, Alias, Command, Expandable, Macro, MathAction, Meaning, Symbol
from corpusmill.tex.parameters import LETTERS, delimited
from corpusmill.tex.quantities import COUNT, DIMEN, GLUE, POINT, TOKS, Register
from corpusmill.tex.tokens import Tokens

Producer = Callable[[Engine], Tokens | None]

_LETTER = re.compile(r"<(.+?)>|(.)")
_REGISTERS = {"counts": COUNT, "dimens": DIMEN, "skips": GLUE, "toks": TOKS}


def words(text: str) -> list[str]:
    """A long list of names, written without quotes and commas."""
    return text.split()


def nothing(tex: Engine) -> None:
    """The action of a command that does not show."""


class Bindings:
    """Names are given without the backslash, several in one string if they mean the same."""

    def __init__(self) -> None:
        self.meanings: dict[str, Meaning] = {}
        self.uses: list[str] = []
        """Packages that are loaded first."""
        self.setup: list[Callable[[Engine, list[str]], object]] = []
        """Called with the package's options when it is loaded."""

    def add(self, names: str, meaning: Meaning) -> None:
        for name in names.split():
            self.meanings["\\" + name] = meaning

    def command(self, names: str, *, ends_math: bool = False) -> Callable[[Action], Action]:
        """Bind a function that reads its own arguments from the engine and writes to the page."""

        def bind(run: Action) -> Action:
            self.add(names, Command(run, ends_math=ends_math))
            return run

        return bind

    def expandable(self, names: str, *, final: bool = False) -> Callable[[Producer], Producer]:
        """Bind a function that returns the tokens that replace it."""

        def bind(produce: Producer) -> Producer:
            self.add(names, Expandable(produce, final=final))
            return produce

        return bind

    def environment(self, names: str) -> Callable[[Action], Action]:
        r"""Bind a function for `\begin`. The `\end` closes the element that it opens with the same kind."""

        def bind(run: Action) -> Action:
            for name in names.split():
                self.add(name, Command(run))
                self.add("end" + name, Command(closing(names.split()[0])))
            return run

        return bind

    def in_math(self, names: str, math: MathAction, otherwise: Action = nothing) -> None:
        """Say what these commands do in a formula. Those that are new do `otherwise` outside one."""
        for name in names.split():
            known = self.meanings.get("\\" + name)
            if isinstance(known, Command):
                self.add(name, type(known)(known.run, math))
            else:
                self.add(name, Command(otherwise, math))

    def macro(self, names: str, signature: str = "", body: str = "") -> None:
        """Bind a TeX macro. The signature has a letter of `parameters.LETTERS` for each argument."""
        parameters = [
            LETTERS[letter] if letter else delimited([delimiter])
            for delimiter, letter in (_LETTER.findall(signature) if signature else ())
        ]
        robust = not set(signature) <= {"m"}
        kind = Alias if not signature and body[:1] == "\\" and body[1:].isalpha() else Macro
        for name in names.split():
            self.meanings["\\" + name] = kind("\\" + name, body, parameters, signature, protected=robust)

    def table(self, text: str) -> None:
        """Bind the lines of a table. `docs/tex.md` has the format."""
        for line in text.replace("\n    ", " ").splitlines():
            if line.startswith(("\\", "{")):
                self._definition(line)
            elif line and not line.startswith("%"):
                directive, _, rest = line.partition(": ")
                self._directive(directive, rest)

    def _definition(self, line: str) -> None:
        head, _, body = line.partition(" = ")
        names, _, signature = head.partition(" :")
        if names[0] == "\\":
            self.macro(names[1:].replace(" \\", " "), signature, body)
        else:
            begin, _, end = body.partition("||")
            for name in names.split():
                self.macro(name[1:-1], signature, begin.strip())
                self.macro("end" + name[1:-1], "", end.strip())

    def _directive(self, directive: str, rest: str) -> None:
        items = rest.split()
        if directive == "use":
            self.uses += items
        elif directive == "run":
            self.setup.append(lambda tex, options: tex.push_source(rest))
        elif directive == "symbols":
            for name, text in zip(items[::2], items[1::2], strict=True):
                self.add(name, Symbol(text.replace("␣", " ")))
        elif directive == "switches":
            for word in items:
                name, _, value = word.partition("=")
                self.meanings.update(switch(name, bool(value)))
        elif directive == "counters":
            for name in items:
                self.add("c@" + name, Register(COUNT, "c@" + name))
                self.macro("the" + name, "", f"\\arabic{{{name}}}")
        else:
            kind = _REGISTERS[directive]
            for word in items:
                name, _, value = word.partition("=")
                self.add(name, Register(kind, name, int(float(value or 0) * (1 if kind == COUNT else POINT))))


def closing(kind: str) -> Action:
    def close(tex: Engine) -> None:
        if element := tex.page.find(kind):
            element.close()

    return close


core = Bindings()
"""What every document starts with. The modules of the engine fill it as they are imported."""
