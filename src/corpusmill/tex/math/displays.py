"""Inline and displayed formulas, alignments and matrices."""

import re
from dataclasses import dataclass, field
from functools import partial

from corpusmill.tex.bindings import core, nothing
from corpusmill.tex.engine import Engine
from corpusmill.tex.latex.counters import Target, counter_text, set_label, step
from corpusmill.tex.latex.tabular import read_cell, read_columns
from corpusmill.tex.math.formula import (
    MathMode,
    Piece,
    add_inline,
    argument,
    collect,
    element,
    embed,
    finished,
    text_in_math,
)
from corpusmill.tex.meanings import Command
from corpusmill.tex.page import bare_text
from corpusmill.tex.primitives.boxes import skip_break_options
from corpusmill.tex.quantities import number_in
from corpusmill.tex.tokens import braced

_ROW_ENDS = ("\\\\", "\\cr", "\\crcr", "\\tabularnewline")
_ALIGN = {"l": "left", "c": "center", "r": "right"}
_DISPLAYS = {
    **dict.fromkeys(["align", "flalign", "alignat", "xalignat", "xxalignat"], "rl"),
    **dict.fromkeys(["eqnarray", "IEEEeqnarray", "subeqnarray"], "rcl"),
    **dict.fromkeys(["gather", "multline", "equation", "dmath", "displaymath"], "c"),
}
_NUMBERED_ONCE = ("multline", "equation", "dmath")
_MATRICES = {
    **{"matrix": "..", "smallmatrix": "..", "pmatrix": "()", "psmallmatrix": "()", "bmatrix": "[]"},
    **{"bsmallmatrix": "[]", "vmatrix": "||", "Bmatrix": (r"\{", r"\}"), "Vmatrix": (r"\|", r"\|")},
}
_STARTS_WITH_OPERATOR = re.compile(r"\s*[-+=<>\\]")


@dataclass
class Row:
    cells: list[tuple[Piece, int]] = field(default_factory=list)
    """Each with the number of columns that it spans."""
    labels: list[str] = field(default_factory=list)
    tag: str | None = None
    numbered: bool = True
    span: int = 1
    ruled: bool = False
    text: str = ""
    """What `\\intertext` put before it."""


@dataclass
class OpenRows:
    numbered: Row = field(default_factory=Row)
    """Labels and tags go to the display's row, even from a matrix inside it."""
    innermost: Row = field(default_factory=Row)


def _read_rows(
    tex: Engine, style: str, *, outermost: bool, aligned: bool = False, words: bool = False
) -> tuple[list[Row], str]:
    """Read cells up to the token that ends them all, which is returned.

    With `words`, the cells after the first are text, as in plain TeX's cases.
    """
    state = tex.state(OpenRows)
    outer = state.innermost
    rows: list[Row] = []
    end = _ROW_ENDS[0]
    while end in _ROW_ENDS:
        rows.append(row := Row())
        state.innermost = row
        if outermost:
            state.numbered = row
        end = "&"
        while end == "&":
            if words and row.cells:
                tex.push(["\\text", *braced(read_cell(tex))])
            source, end = collect(tex)
            while end == "\\par" and tex.environment not in ("", "document"):
                more, end = collect(tex)
                source += " " + more
            # An empty atom gives a relation at the start of a cell its spacing.
            spaced = "{}" * (aligned and bool(row.cells) and bool(_STARTS_WITH_OPERATOR.match(source)))
            piece = finished(tex, style + spaced + source, display=outermost)
            row.cells.append((piece._replace(tex=piece.tex[len(style + spaced) :]), row.span))
            row.span = 1
        if end == "\\\\":
            skip_break_options(tex)
    state.innermost = outer
    last = rows[-1]
    if len(rows) > 1 and len(last.cells) == 1 and not (last.cells[0][0].tex or last.labels or last.tag):
        rows.pop()
    return rows, end


def _cells(row: Row, columns: list[str]) -> str:
    markup, column = "", 0
    for piece, span in row.cells:
        spanning = f' columnspan="{span}"' if span > 1 else ""
        classes = columns[column % len(columns)] + " ltx_border_t" * row.ruled
        markup += f'<mtd class="{classes}"{spanning}>{piece.mathml}</mtd>'
        column += span
    return markup


def _source(rows: list[Row], environment: str, options: str = "") -> str:
    lines = r" \\ ".join(" & ".join(piece.tex for piece, _ in row.cells) for row in rows)
    return f"\\begin{{{environment}}}{options} {lines} \\end{{{environment}}}"


def _classes(letters: str) -> list[str]:
    return [f"ltx_align_{_ALIGN[letter]}" for letter in letters]


def _alignment_source(rows: list[Row], letters: str) -> str:
    if letters == "rcl":
        return _source(rows, "array", "{rcl}")
    return _source(rows, "gathered" if all(len(row.cells) == 1 for row in rows) else "aligned")


def _unread(tex: Engine, end: str, *expected: str) -> None:
    """Leave a token that was not the formula's own end for whatever encloses it."""
    if end not in expected and not end.startswith("\\end") or end == "\\end@outer":
        tex.push([end] if end else [])
        if end != "\\end@outer":
            tex.warn("syntax", "unfinished_formula", f"A formula ends at {end or 'the end of the input'}")
    elif end == "\\endtabular":
        tex.push([end])


# Displays


def _number(tex: Engine, row: Row, numbered: bool) -> tuple[str, str]:
    """The row's id attribute and its number, as far as it has them."""
    tag = row.tag
    if tag is None and numbered and row.numbered:
        step(tex, "equation")
        tag = f"({counter_text(tex, 'equation')})"
    if tag is None and not row.labels:
        return "", ""
    number = counter_text(tex, "equation") if tag is None else tag.removeprefix("(").removesuffix(")")
    target = Target("equation", number, tex.new_id("E"))
    for label in row.labels:
        set_label(tex, label, target)
    return f' id="{target.id}"', tag or ""


def _add_rows(tex: Engine, rows: list[Row], letters: str, numbered: bool, once: bool) -> None:
    if once or len(rows) == 1:
        whole = Row(labels=[label for row in rows for label in row.labels])
        whole.tag = next((row.tag for row in rows if row.tag is not None), None)
        whole.numbered = all(row.numbered for row in rows) or len(rows) > 1
        identifier, tag = _number(tex, whole, numbered)
        piece = rows[0].cells[0][0]
        if len(rows) > 1 or len(rows[0].cells) > 1:
            piece = _alignment(rows, letters)
        number = f'<span class="ltx_tag ltx_tag_equation">{tag}</span>' if tag else ""
        markup = f'<div class="ltx_equation"{identifier}>{element(piece, display=True)}{number}</div>'
    else:
        width, lines = max(sum(span for _, span in row.cells) for row in rows), ""
        for row in rows:
            identifier, tag = _number(tex, row, numbered)
            filler = "<mtd/>" * (width - sum(span for _, span in row.cells))
            lines += (
                f'<mtr{identifier}><mtd class="ltx_eqn_center_padleft"/>{_cells(row, _classes(letters))}'
                f"{filler}{_number_cell(tag)}</mtr>"
            )
        table = f'<mtable class="ltx_eqn_table" displaystyle="true">{lines}</mtable>'
        piece = Piece(table, _alignment_source(rows, letters))
        markup = f'<div class="ltx_equationgroup">{element(piece, display=True)}</div>'
    tex.page.add_block(markup, in_paragraph=True)


def _number_cell(tag: str) -> str:
    number = f'<mtext class="ltx_tag ltx_tag_equation">{bare_text(tag)}</mtext>' if tag else ""
    return f'<mtd class="ltx_eqn_eqno">{number}</mtd>'


def _alignment(rows: list[Row], letters: str, *, tags: bool = False) -> Piece:
    lines = "".join(
        f"<mtr>{_cells(row, _classes(letters))}{_number_cell(row.tag) if row.tag and tags else ''}</mtr>"
        for row in rows
    )
    table = f'<mtable class="ltx_eqn_align" displaystyle="true">{lines}</mtable>'
    return Piece(table, _alignment_source(rows, letters))


def display(tex: Engine, letters: str = "c", *, numbered: bool = False, once: bool = True) -> None:
    with MathMode(tex):
        rows, end = _read_rows(tex, "", outermost=True, aligned=letters != "c")
        if end == "$" and tex.peek_expanded() == "$":
            tex.next()
        _unread(tex, end, "$", "\\]")
    start = 0
    for index, row in enumerate(rows):
        if row.text:
            if index > start:
                _add_rows(tex, rows[start:index], letters, numbered, once)
            tex.add(row.text)
            start = index
    _add_rows(tex, rows[start:], letters, numbered, once)


def _display_environment(tex: Engine, name: str, numbered: bool) -> None:
    if name.endswith("alignat") or name == "IEEEeqnarray":
        tex.optional()
        tex.argument()
    elif name == "dmath":
        tex.optional()
    display(tex, _DISPLAYS[name], numbered=numbered, once=name in _NUMBERED_ONCE)


def _inline_source(tex: Engine) -> str:
    source, end = collect(tex)
    while end in ("&", "\\\\") and tex.groups[-2].kind != "&":
        more, end = collect(tex)
        source += " " + more
    _unread(tex, end, "$", "\\)")
    return source


def _dollar(tex: Engine) -> None:
    if tex.peek() == "$" and tex.groups[-1].kind != "&" and not tex.values.get("restricted"):
        tex.next()
        display(tex)
    else:
        add_inline(tex, _inline_source)


core.meanings["$"] = Command(_dollar, ends_math=True)
core.command("( math")(lambda tex: add_inline(tex, _inline_source))
core.command("[")(display)
core.command(") ] endmath", ends_math=True)(nothing)
core.meanings["\\par"].ends_math = True


# Tables within a formula


def _table(
    tex: Engine, name: str, fences: "str | tuple[str, str]", letters: str = "c", *, aligned: bool = False
) -> str:
    """Rows that end with the environment or, as in plain TeX, with a brace."""
    plain = not tex.begun(name, name + "*") and tex.peek_expanded() == "{"
    if plain:
        tex.next()
    columns, options = _classes(letters), ""
    if name in ("array", "subarray"):
        tex.optional()
        specs = read_columns(tex, tex.argument())
        columns = [column.classes for column in specs] or columns
        options = "{" + "".join(column.align[:1] or "l" for column in specs) + "}"
    elif tex.begun(name + "*") or name in ("aligned", "gathered", "alignedat", "multlined"):
        position = tex.optional()
        if position is not None and "".join(position).strip() not in ("t", "b", "c", "l", "r"):
            tex.push(["[", *position, "]"])
        if name == "alignedat":
            tex.argument()
    words = name.endswith("cases") and (plain or tex.begun(name + "*"))
    rows, end = _read_rows(tex, "\\displaystyle " * aligned, outermost=False, aligned=aligned, words=words)
    _unread(tex, end, *["}"] * plain)
    if aligned:
        return embed(tex, *_alignment(rows, letters, tags=True))
    lines = "".join(f"<mtr>{_cells(row, columns)}</mtr>" for row in rows)
    small = ' scriptlevel="1" class="ltx_smallmatrix"' if "small" in name or "sub" in name else ""
    source = _source(rows, "array", options or "{" + letters[0] * max(len(row.cells) for row in rows) + "}")
    table = embed(tex, f"<mtable{small}>{lines}</mtable>", source)
    return table if fences == ".." else f"\\left{fences[0]}{table}\\right{fences[1]}"


def _bind_table(names: str, fences: "str | tuple[str, str]", letters: str, *, aligned: bool = False) -> None:
    for name in names.split():
        read = partial(_table, name=name.rstrip("*"), fences=fences, letters=letters, aligned=aligned)
        core.in_math(name, read, partial(add_inline, read=read))
        core.command("end" + name, ends_math=True)(nothing)


for _name, _letters in _DISPLAYS.items():
    for _star in ("", "*"):
        _numbered = not _star and _name != "displaymath"
        core.command(_name + _star)(partial(_display_environment, name=_name, numbered=_numbered))
        _bind_table(_name + _star, "..", _letters, aligned=True)
for _name, _fences in _MATRICES.items():
    _bind_table(f"{_name} {_name}*", _fences, "c")
_bind_table("array subarray substack CD bordermatrix kbordermatrix", "..", "c")
_bind_table("cases dcases cases* dcases*", (r"\{", "."), "l")
_bind_table("rcases drcases", (".", r"\}"), "l")
_bind_table("aligned alignedat split eqalign", "..", "rl", aligned=True)
_bind_table("gathered multlined lgathered displaylines", "..", "c", aligned=True)


def _numbered_alignment(tex: Engine) -> str:
    r"""Plain TeX's `\eqalignno`, whose third column holds the numbers."""
    return _table(tex, "eqalignno", "..", "rlr", aligned=True)


core.in_math("eqalignno leqalignno", _numbered_alignment)


# What a row may contain


def _no_number(tex: Engine) -> str:
    tex.state(OpenRows).numbered.numbered = False
    return ""


def _label(tex: Engine) -> str:
    tex.optional()
    tex.state(OpenRows).numbered.labels.append(tex.name())
    return ""


def _tag(tex: Engine) -> str:
    row, bare = tex.state(OpenRows).numbered, tex.star()
    text = tex.render(tex.argument())
    row.tag = text if bare else f"({text})"
    return ""


def _eqno(tex: Engine, template: str = "{}") -> str:
    """A number that runs to the end of the row."""
    source, end = collect(tex)
    number = bare_text(finished(tex, source).mathml)
    tex.state(OpenRows).innermost.tag = template.format(number) if number else None
    tex.push([end] if end else [])
    return ""


def _intertext(tex: Engine) -> str:
    tex.state(OpenRows).numbered.text += tex.render(tex.argument())
    return ""


def _rule(tex: Engine) -> str:
    tex.state(OpenRows).innermost.ruled = True
    return ""


def _multicolumn(tex: Engine) -> str:
    tex.state(OpenRows).innermost.span = min(max(number_in(tex, tex.argument()), 1), 100)
    tex.argument()
    return argument(tex)


def _no_align(tex: Engine) -> str:
    row = tex.state(OpenRows)
    if row.innermost is row.numbered:
        return _intertext(tex)
    return text_in_math(tex, tex.run_argument)


core.in_math("nonumber notag IEEEnonumber", _no_number)
core.in_math("label", _label)
core.in_math("tag", _tag)
core.in_math("ams@tag", partial(_eqno, template="({})"))
core.in_math("eqno leqno", _eqno)
core.in_math("intertext shortintertext", _intertext)
core.in_math("noalign", _no_align)
core.in_math("hline hdashline toprule midrule bottomrule", _rule)
core.in_math("multicolumn", _multicolumn)
