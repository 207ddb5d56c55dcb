r"""`\NewDocumentCommand` and its relatives."""

from functools import partial

from corpusmill.tex.bindings import core
from corpusmill.tex.engine import Engine
from corpusmill.tex.latex.definitions import install_environment, new_command
from corpusmill.tex.meanings import Macro, Parameter
from corpusmill.tex.parameters import (
    FALSE,
    NO_VALUE,
    TRUE,
    delimited,
    flag,
    mandatory,
    optional,
    optional_group,
)
from corpusmill.tex.primitives.files import choose
from corpusmill.tex.quantities import number_in
from corpusmill.tex.tokens import Tokens, braced, literal, name_of, singles, split, trimmed, unbraced


def _signature(tex: Engine) -> list[Parameter]:
    def read() -> list[Parameter]:
        parameters: list[Parameter] = []
        processors: list[Tokens] = []
        while tex.skip_spaces():
            letter = tex.next_single()
            if letter == ">":
                processors.insert(0, tex.argument())
            elif found := _parameters(tex, letter):
                parameters += (
                    [partial(_processed, read=p, processors=processors) for p in found]
                    if processors
                    else found
                )
                processors = []
        return parameters

    return tex.within(tex.argument(), read)


def _processed(tex: Engine, read: Parameter, processors: list[Tokens]) -> Tokens:
    tokens = read(tex)
    for processor in processors if tokens != [NO_VALUE] else ():
        tokens = tex.within(processor, partial(_process, tex, tokens))
    return tokens


def _process(tex: Engine, tokens: Tokens) -> Tokens:
    """A processor that is not xparse's own leaves the argument as it is."""
    name = name_of(tex.argument())
    if name == "\\TrimSpaces":
        return trimmed(tokens)
    if name == "\\ReverseBoolean":
        return [FALSE if tokens == [TRUE] else TRUE]
    if name not in ("\\SplitList", "\\SplitArgument"):
        return tokens
    count = min(number_in(tex, tex.argument()), 9) + 1 if name == "\\SplitArgument" else 0
    separator = singles(tex.argument())[:1]
    items = split(tokens, *separator) if separator else [[token] for token in singles(tokens)]
    items += [[NO_VALUE]] * (count - len(items))
    return [token for item in items for token in braced(unbraced(trimmed(item)))]


@core.expandable("ProcessList")
def process_list(tex: Engine) -> Tokens:
    items, handler = tex.argument(), tex.argument()

    def apply() -> Tokens:
        tokens: Tokens = []
        while tex.skip_spaces() not in ("", "}"):
            tex.spend(len(handler) + 2, "\\ProcessList")
            tokens += [*handler, *braced(tex.argument())]
        return tokens

    return tex.within(items, apply)


def _parameters(tex: Engine, letter: str) -> list[Parameter]:
    def token() -> str:
        return "".join(tex.argument()[:1]) or "]"

    def default() -> Tokens:
        return tex.argument() if letter.isupper() else [NO_VALUE]

    match letter.lower():
        case "m":
            return [mandatory]
        case "o":
            return [optional(default())]
        case "d" | "r":
            opening, closing = token(), token()
            return [optional(default(), opening, closing)]
        case "g":
            return [optional_group(default())]
        case "s" | "t":
            return [flag("*" if letter == "s" else token())]
        case "u":
            return [delimited(singles(tex.argument()) or [" "])]
        case "e":
            marks = [mark for mark in singles(tex.argument()) if mark != " "]
            default()
            return [partial(_embellishment, mark=mark, marks=marks) for mark in marks]
        case "v":
            return [lambda tex: literal(tex.verbatim_argument())]
        case "b":
            return [Engine.body]
        case "=":
            tex.argument()
    return []


def _embellishment(tex: Engine, mark: str, marks: Tokens) -> Tokens:
    """They come in any order, so those of later parameters are read and put back."""
    found: dict[str, Tokens] = {}
    while given := next((other for other in marks[marks.index(mark) :] if tex.take(other)), None):
        found[given] = tex.argument()
    value = found.pop(mark, [NO_VALUE])
    tex.push([token for other, tokens in found.items() for token in (other, *braced(tokens))])
    return value


core.expandable("IfNoValueTF")(lambda tex: choose(tex, trimmed(tex.argument()) == [NO_VALUE]))
core.expandable("IfBooleanTF")(lambda tex: choose(tex, trimmed(tex.argument()) == [TRUE]))
core.command("ProvideDocumentCommand")(partial(new_command, read=_signature, provide=True, robust=True))
for _verb in ("New", "Renew", "Declare"):
    core.command(f"{_verb}DocumentCommand {_verb}ExpandableDocumentCommand")(
        partial(new_command, read=_signature, robust=True)
    )


@core.command("NewDocumentEnvironment RenewDocumentEnvironment DeclareDocumentEnvironment")
def new_document_environment(tex: Engine) -> None:
    name = tex.name()
    parameters = _signature(tex)
    begin, end = tex.argument(), tex.argument()
    # The end code sees the arguments too, so the begin code defines it.
    body = ["\\def", "\\end@code", *braced(end), *begin]
    install_environment(
        tex, name, Macro("\\" + name, body, parameters), Macro("\\end" + name, ["\\end@code"])
    )
