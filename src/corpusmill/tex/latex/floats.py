"""Figures, tables and other floats, with their captions and panels."""

from dataclasses import dataclass
from functools import partial

from corpusmill.tex.bindings import closing, core
from corpusmill.tex.engine import Engine
from corpusmill.tex.latex.counters import (
    Target,
    counter_text,
    macro_text,
    new_counter,
    set_counter,
    step,
    value,
)
from corpusmill.tex.meanings import Command
from corpusmill.tex.page import NORMAL, without_links, without_notes
from corpusmill.tex.quantities import TEXT_WIDTH, dimension_in
from corpusmill.tex.tokens import Tokens, braced


@dataclass
class Float:
    kind: str
    target: Target
    """Labels may come before the caption, which fills it in."""
    captioned: bool = False


def open_float(tex: Engine, kind: str, width: Tokens | None = None) -> None:
    classes = {"figure": "ltx_figure", "table": "ltx_table"}.get(kind.removeprefix("sub"))
    classes = classes or "ltx_float" + f" ltx_float_{kind}" * kind.isalpha()
    target = Target(kind, "", tex.new_id("T" if "table" in kind else "F"))
    if kind.startswith("sub"):
        classes += " ltx_figure_panel"
        tex.assign("outer float", tex.values.get("float"))
    tex.open_block("figure", f'id="{target.id}" class="{classes}"{_width(tex, width)}', "float")
    tex.assign("float", Float(kind, target))
    tex.assign("target", target)
    tex.font = NORMAL


def _width(tex: Engine, tokens: Tokens | None) -> str:
    percent = round(100 * dimension_in(tex, tokens) / TEXT_WIDTH) if tokens else 0
    return f' style="width:{percent}%"' if 5 < percent < 100 else ""


def _float(tex: Engine, kind: str) -> None:
    tex.optional()
    open_float(tex, kind)


for _kind in ("figure", "table", "algorithm", "listing"):
    core.command(_kind)(partial(_float, kind=_kind))
    core.command("end" + _kind)(closing("float"))
core.command("@float @dblfloat")(lambda tex: _float(tex, tex.name()))
core.command("end@float end@dblfloat endsubfigure endsubtable")(closing("float"))


@core.command("new@float")
def new_float(tex: Engine) -> None:
    kind = tex.name()
    new_counter(tex, kind)
    tex.define("\\" + kind, Command(partial(_float, kind=kind)), globally=True)
    tex.define("\\end" + kind, Command(closing("float")), globally=True)


def add_caption(tex: Engine, kind: str, *, numbered: bool = True) -> None:
    """Set the next argument as a caption."""
    current: Float | None = tex.values.get("float")
    tag, anchor = "", ""
    if current and not current.captioned and current.kind == kind:
        target, current.captioned = current.target, numbered
    else:
        target = Target(kind, "", tex.new_id("C"))
        anchor = f' id="{target.id}"'
    if numbered:
        step(tex, kind)
        target.number = counter_text(tex, kind)
        if kind.startswith("sub"):
            tag = f"({target.number}) "
            target.number = _coming_number(tex, kind[3:]) + target.number
        else:
            tag = macro_text(tex, f"\\{kind}name", "Float") + f" {target.number}: "
        tex.assign("target", target)
        tag = f'<span class="ltx_tag ltx_tag_{kind if kind.isalpha() else "float"}">{tag}</span>'
    text = tex.render_argument()
    target.title = without_links(without_notes(text))
    name = "figcaption" if current else "div"
    tex.page.add_block(f'<{name} class="ltx_caption"{anchor}>{tag}{text}</{name}>')


def _coming_number(tex: Engine, kind: str) -> str:
    """The number of the float around a panel, whose own caption usually comes last."""
    outer: Float | None = tex.values.get("outer float") or tex.values.get("float")
    number = value(tex, kind)
    set_counter(tex, kind, number + (not (outer and outer.captioned)))
    text = counter_text(tex, kind)
    set_counter(tex, kind, number)
    return text


def _caption(tex: Engine, kind: str) -> None:
    numbered = not tex.star()
    tex.audit.excuse(tex.optional() or [])
    add_caption(tex, kind, numbered=numbered)


def _current_kind(tex: Engine) -> str:
    current: Float | None = tex.values.get("float")
    return current.kind if current else "figure"


core.command("caption topcaption")(lambda tex: _caption(tex, _current_kind(tex)))
core.command("subcaption")(lambda tex: _caption(tex, "sub" + _current_kind(tex).removeprefix("sub")))


@core.command("ContinuedFloat")
def continued_float(tex: Engine) -> None:
    tex.star()
    kind = _current_kind(tex)
    set_counter(tex, kind, value(tex, kind) - 1)


@core.command("captionof")
def caption_of(tex: Engine) -> None:
    starred, kind = tex.star(), tex.name()
    tex.push(["*"] * starred)
    _caption(tex, kind)


def _box_width(tex: Engine) -> Tokens:
    while tex.optional() is not None:
        pass
    return tex.argument()


@core.command("subfigure subtable subfloat")
def panel(tex: Engine) -> None:
    """An environment in the subcaption package, and a command in subfigure and subfig."""
    kind = "subtable" if _current_kind(tex) == "table" else "subfigure"
    if tex.begun("subfigure", "subtable"):
        open_float(tex, kind, _box_width(tex))
        return
    first, second = tex.optional(), tex.optional()
    group = tex.begin_group()
    open_float(tex, kind)
    tex.run_argument()
    if first is not None:
        tex.push(braced(first if second is None else second))
        add_caption(tex, kind)
    tex.end_group(group)


@core.environment("minipage boxedminipage varwidth")
def minipage(tex: Engine) -> None:
    tex.open_block("div", f'class="ltx_minipage"{_width(tex, _box_width(tex))}', "minipage")
