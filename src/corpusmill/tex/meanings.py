"""What a token can mean. Meanings never change, so documents share the built-in ones."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from corpusmill.tex.lexer import tokenize
from corpusmill.tex.report import Runaway
from corpusmill.tex.tokens import Tokens, is_text, singles

if TYPE_CHECKING:
    from corpusmill.tex.engine import Engine

Action = Callable[["Engine"], object]
MathAction = Callable[["Engine"], str]
Parameter = Callable[["Engine"], Tokens]
_EXPANSION_COST = 4


class Meaning:
    expandable = False
    protected = False
    """Left alone by `\\edef`."""
    ends_math = False
    """It ends a formula or one of its cells."""
    run: Action
    math: MathAction | None = None
    """Returns its TeX for a formula. Without one, `run` is called and its output set as text."""


class Command(Meaning):
    def __init__(self, run: Action, math: MathAction | None = None, *, ends_math: bool = False) -> None:
        self.run, self.math, self.ends_math = run, math, ends_math


class Expandable(Meaning):
    """A primitive that is replaced by the tokens that `produce` returns."""

    expandable = True

    def __init__(self, produce: Callable[["Engine"], Tokens | None], *, final: bool = False) -> None:
        self.produce = produce
        self.final = final
        """Its tokens are not expanded again by `\\edef`."""
        self.run = lambda tex: tex.push(produce(tex) or [])


class Symbol(Meaning):
    """A character or word, with its own spelling for formulas if it has one."""

    def __init__(self, text: str, in_math: str = "") -> None:
        self.text = text
        self.run = lambda tex: tex.write_characters(text)
        if in_math:
            self.math = lambda tex: in_math


class Character(Meaning):
    """What `\\let` makes of a character, and `\\chardef` of a number."""

    def __init__(self, token: str, code: int) -> None:
        self.token, self.code = token, code
        self.run = self.math = self._reappear

    def _reappear(self, tex: "Engine") -> str:
        tex.push([self.token] if self.token else [])
        return ""


class Macro(Meaning):
    expandable = True

    def __init__(
        self,
        name: str,
        body: Tokens | str,
        parameters: Sequence[Parameter] = (),
        signature: str = "",
        *,
        prefix: Sequence[str] = (),
        protected: bool = False,
    ) -> None:
        self.name = name
        self.parameters = parameters
        self.signature = signature
        """The parameter text, for comparing and showing."""
        self.prefix = list(prefix)
        """Tokens that must follow the name."""
        self.protected = protected
        self._body = body
        self._parts: list[Tokens | int] | None = None
        self._unused: list[int] = []

    @property
    def body(self) -> Tokens:
        if isinstance(self._body, str):
            self._body = tokenize(self._body)
        return self._body

    @property
    def was_used(self) -> bool:
        return self._parts is not None

    def with_body(self, body: Tokens) -> "Macro":
        return Macro(
            self.name, body, self.parameters, self.signature, prefix=self.prefix, protected=self.protected
        )

    def same_as(self, other: "Macro") -> bool:
        return self.signature == other.signature and (
            self.body == other.body
            or (bool(self.body) == bool(other.body) and singles(self.body) == singles(other.body))
        )

    def run(self, tex: "Engine") -> None:
        parts = self._parts
        if parts is None:
            parts = self._compile()
        if tex.fuel < 0:
            raise Runaway(self.name)
        if self.prefix and not tex.take_all(self.prefix):
            tex.warn("syntax", "macro_mismatch", f"The use of {self.name} does not match its definition")
            return
        arguments = [read(tex) for read in self.parameters] if self.parameters else ()
        stack = tex.stack
        before = len(stack)
        for part in parts:
            stack += arguments[part][::-1] if isinstance(part, int) else part
        tex.fuel -= len(stack) - before + _EXPANSION_COST
        for index in self._unused:
            tex.audit.excuse(arguments[index])

    def _compile(self) -> list[Tokens | int]:
        """The body backwards, as the stack wants it, with the index of an argument for each `#n`."""
        parts: list[Tokens | int] = []
        fixed: Tokens = []
        tokens = iter(self.body)
        for token in tokens:
            following = next(tokens, "#") if token == "#" else token
            if (
                token == "#"
                and is_text(following)
                and "1" <= following[0] <= str(min(len(self.parameters), 9))
            ):
                parts += [fixed[::-1], int(following[0]) - 1]
                fixed = [following[1:]] if following[1:] else []
            else:
                fixed.append(following)
        self._unused = [index for index in range(len(self.parameters)) if index not in parts]
        self._parts = [part for part in [fixed[::-1], *reversed(parts)] if part != []]
        return self._parts


class Alias(Macro):
    r"""A table's other name for a command, which keeps its meaning after `\def\mathbb{\Bbb}`."""

    def run(self, tex: "Engine") -> None:
        target = self.body[0]
        if isinstance(current := tex.meanings.get(target), Macro):
            original = tex.builtins.get(target) or tex.known(target)
            if original and original is not current:
                target += "@original"
                tex.meanings[target] = original
        tex.spend(1, self.name)
        tex.stack.append(target)
