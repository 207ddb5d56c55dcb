r"""`\ref` and its relatives. They are resolved once the whole document has been read."""

import re
from collections.abc import Callable
from functools import partial
from itertools import groupby

from corpusmill.tex.bindings import core
from corpusmill.tex.engine import Engine
from corpusmill.tex.latex.counters import Labels, Target
from corpusmill.tex.page import escape
from corpusmill.tex.primitives.files import Packages

_SECTIONS = ("subsection", "subsubsection", "paragraph", "subparagraph")
_KINDS = {**dict.fromkeys(_SECTIONS, "section"), "subfigure": "figure", "subtable": "table"}
_ABBREVIATIONS = {"equation": "eq.", "figure": "fig."}


class ReferenceNames(dict[tuple[str, bool], tuple[str, str]]):
    r"""The singular and plural from `\crefname`, by kind and by whether they start a sentence."""


def link(target: Target, text: str) -> str:
    return f'<a href="#{target.id}" class="ltx_ref">{text}</a>' if target.id else text


def _refer(tex: Engine, labels: list[str], show: Callable[[list[Target]], str]) -> None:
    known = tex.state(Labels)
    place = tex.bookmark(labels[0] if labels else "")

    def resolve() -> str:
        for label in labels:
            if label not in known:
                tex.warn("undefined_reference", label, "No \\label has this name", place())
        missing = Target("", '<span class="ltx_ref ltx_missing_label">??</span>')
        return show([known.get(label, missing) for label in labels])

    tex.add(tex.defer(resolve))


def _simple(tex: Engine, text: Callable[[Target], str], template: str = "{}") -> None:
    tex.star()
    _refer(tex, [tex.name()], lambda targets: template.format(link(targets[0], text(targets[0]))))


def _kind_name(
    tex: Engine, target: Target, *, capital: bool, plural: bool = False, short: bool = False
) -> str:
    kind = _KINDS.get(target.kind, target.kind)
    names = tex.state(ReferenceNames)
    if given := names.get((kind, capital)) or names.get((kind, not capital)):
        name = given[plural]
        if (kind, capital) in names:
            return name
    else:
        name = target.name or escape(_ABBREVIATIONS.get(kind, kind) if short else kind)
        if plural:
            stem = name.removesuffix(".")
            name = {"appendix": "appendices"}.get(
                stem, stem[:-1] + "ies" if stem.endswith("ry") else stem + "s"
            )
            name += "." * (short and kind in _ABBREVIATIONS)
    return name[:1].upper() + name[1:] if capital else name[:1].lower() + name[1:]


def _number(target: Target) -> str:
    return link(target, f"({target.number})" if target.kind == "equation" else target.number)


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _clever(tex: Engine, *, capital: bool, is_range: bool = False) -> None:
    tex.star()
    labels = [tex.name(), tex.name()] if is_range else tex.names()
    options = tex.state(Packages).loaded.get("cleveref", [])
    short = not capital and "noabbrev" not in options
    capital |= "capitalize" in options or "capitalise" in options

    def show(targets: list[Target]) -> str:
        phrases = []
        for _, group in groupby(targets, lambda target: target.name or _KINDS.get(target.kind, target.kind)):
            alike = list(group)
            name = _kind_name(tex, alike[0], capital=capital, plural=len(alike) > 1, short=short)
            numbers = [_number(target) for target in alike]
            phrases.append(f"{name}\xa0{' to '.join(numbers) if is_range else listed(numbers)}".lstrip())
        return listed(phrases)

    _refer(tex, labels, show)


def _name_kind(tex: Engine, *, capital: bool) -> None:
    kind = tex.name()
    tex.state(ReferenceNames)[kind, capital] = tex.render(tex.argument()), tex.render(tex.argument())


@core.command("autoref Autoref thref")
def auto_ref(tex: Engine) -> None:
    _simple(tex, lambda target: f"{_kind_name(tex, target, capital=True)}\xa0{target.number}".lstrip())


@core.command("hyperref")
def hyper_ref(tex: Engine) -> None:
    label, text = tex.option(), tex.render_argument()
    _refer(tex, [label], lambda targets: link(targets[0], text))


@core.command("subref")
def sub_ref(tex: Engine) -> None:
    """The letter of a part of a float, which only subcaption leaves without parentheses."""
    loaded = tex.state(Packages).loaded
    template = "({})" if "subfig" in loaded or "subfigure" in loaded else "{}"
    _simple(tex, lambda target: re.sub(r"^[^<]*\d(?=[a-z]$)", "", target.number), template)


core.command("ref vref")(partial(_simple, text=lambda target: target.number))
core.command("pageref vpageref cpageref")(partial(_simple, text=lambda target: target.number or "↗"))
core.command("eqref")(partial(_simple, text=lambda target: target.number, template="({})"))
core.command("nameref titleref")(partial(_simple, text=lambda target: target.title or target.number))
core.command("labelcref")(lambda tex: _refer(tex, tex.names(), lambda all_: listed(list(map(_number, all_)))))


@core.command("namecref nameCref")
def name_of_kind(tex: Engine) -> None:
    _refer(tex, [tex.name()], lambda targets: _kind_name(tex, targets[0], capital=False))


core.command("cref")(partial(_clever, capital=False))
core.command("Cref")(partial(_clever, capital=True))
core.command("crefrange")(partial(_clever, capital=False, is_range=True))
core.command("Crefrange")(partial(_clever, capital=True, is_range=True))
core.command("crefname")(partial(_name_kind, capital=False))
core.command("Crefname")(partial(_name_kind, capital=True))
