"""Indented, numbered lines, which the packages for algorithms share."""

from dataclasses import dataclass

from corpusmill.tex.bindings import Bindings
from corpusmill.tex.engine import Engine
from corpusmill.tex.latex.counters import Target
from corpusmill.tex.page import Element


@dataclass
class Listing:
    element: Element | None = None
    numbered: bool = False
    lines: int = 0
    depth: int = 0


def _begin(tex: Engine) -> None:
    listing = tex.state(Listing)
    listing.numbered, listing.lines, listing.depth = tex.name() not in ("", "0"), 0, 0
    listing.element = tex.open_block("div", 'class="ltx_listing"', "listing")


def _line(tex: Engine, *, counted: bool) -> None:
    listing = tex.state(Listing)
    if listing.element and listing.element.page is tex.page:
        tex.page.close_inside(listing.element)
    identifier, indent = tex.new_id("line"), 2 * listing.numbered + 1.4 * listing.depth
    attributes = f'id="{identifier}" class="ltx_listingline" style="padding-left:{indent:.1f}em"'
    tex.page.open_block("div", attributes, "line", holds_blocks=False)
    listing.lines += counted
    tex.values["target"] = Target("line", str(listing.lines), identifier)
    if counted and listing.numbered:
        tex.page.parts.append(f'<span class="ltx_tag ltx_tag_listingline">{listing.lines}: </span>')


def _indent(tex: Engine, step: int) -> None:
    listing = tex.state(Listing)
    listing.depth = max(listing.depth + step, 0)


def line_bindings() -> Bindings:
    bindings = Bindings()
    bindings.command("code@begin")(_begin)
    bindings.command("code@line")(lambda tex: _line(tex, counted=True))
    bindings.command("code@extra")(lambda tex: _line(tex, counted=False))
    bindings.command("code@in")(lambda tex: _indent(tex, 1))
    bindings.command("code@out")(lambda tex: _indent(tex, -1))
    return bindings
