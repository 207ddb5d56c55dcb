"""XHTML as a tree, for the services that pick elements from it."""

import re
from collections.abc import Iterator
from html.entities import name2codepoint
from urllib.parse import quote

from lxml import etree

from corpusmill.document import Document
from corpusmill.errors import DocumentError
from corpusmill.words.xml_text import xml_text

Element = etree._Element

XHTML = "http://www.w3.org/1999/xhtml"
MATHML = "http://www.w3.org/1998/Math/MathML"
MATH = f"{{{MATHML}}}math"

_NAMED_REFERENCE = re.compile(r"<!\[CDATA\[.*?\]\]>|&(?!(?:amp|lt|gt|quot);)(\w+);", re.DOTALL)


def closed_parser() -> etree.XMLParser:
    """One that fetches no DTD and reads no external entity."""
    return etree.XMLParser(resolve_entities="internal", no_network=True, huge_tree=True)  # type: ignore[arg-type]


def parse(doc: Document) -> Element:
    """The entities of XHTML's DTD are known."""
    text = _NAMED_REFERENCE.sub(_numeric, xml_text(doc.data))
    try:
        return etree.fromstring(text.encode(), closed_parser())
    except etree.XMLSyntaxError as error:
        raise DocumentError("xml", "malformed", f"The input is not well-formed XML: {error.msg}") from error


def _numeric(reference: re.Match[str]) -> str:
    return f"&#{name2codepoint[reference[1]]};" if reference[1] in name2codepoint else reference[0]


def classes(element: Element) -> list[str]:
    return element.get("class", "").split()


def with_class(root: Element, *names: str) -> Iterator[Element]:
    """The XHTML elements at or below `root` that have any of the classes."""
    wanted = set(names)
    return (
        element for element in root.iter(f"{{{XHTML}}}*", "{}*") if not wanted.isdisjoint(classes(element))
    )


def tex_of(math: Element) -> str | None:
    return math.get("alttext") or math.findtext(f".//{{{MATHML}}}annotation[@encoding='application/x-tex']")


def text_of(element: Element, without: Element | None = None) -> str:
    """An element's text on one line, with its formulas as TeX between dollar signs."""
    pieces = []
    pending: list[Element | str] = [element]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            pieces.append(item)
        elif item.tag == MATH and (tex := tex_of(item)):
            pieces.append(f"${tex}$")
        elif isinstance(item.tag, str) and item is not without:
            gap = " " if item.tag.rpartition("}")[2] in ("br", "div", "h6", "li", "p", "td") else ""
            pieces.append(gap + (item.text or ""))
            pending.append(gap)
            for child in reversed(item):
                pending += [child.tail or "", child]
    return " ".join("".join(pieces).split())


class Pointers:
    """Gives the places in one document their IRIs: `#id`, or an XPointer for a place without one."""

    def __init__(self, doc: Document) -> None:
        self._uri = doc.uri
        self._owners: dict[str, Element] = {}
        self._places: dict[Element, int] = {}

    def to_element(self, element: Element) -> str:
        if (name := element.get("id")) and self._owners.setdefault(name, element) is element:
            return f"{self._uri}#{quote(name, safe=':')}"
        return self.to_path(self.path_of(element))

    def to_path(self, xpath: str) -> str:
        return f"{self._uri}#xpointer({quote(xpath, safe='/*()@:=')})"

    def path_of(self, element: Element) -> str:
        """An XPath without prefixes that selects just this element."""
        steps = []
        while (parent := element.getparent()) is not None:
            if element not in self._places:
                self._places.update({child: n for n, child in enumerate(parent.iterchildren("*"), 1)})
            steps.append(f"/*[{self._places[element]}]")
            element = parent
        return "/*" + "".join(reversed(steps))
