"""HTML and XHTML, through lxml. Markdown, DOCX and the outside programs also end here."""

import re
from typing import cast

from bs4.dammit import EncodingDetector
from lxml import etree

from corpusmill.document import Document
from corpusmill.errors import DocumentError
from corpusmill.formats import formulas
from corpusmill.formats.flow import Flow
from corpusmill.formats.markup import Element, classes_of, copy_content, escape, name_of, names, text_of
from corpusmill.formats.page import NOT_IN_XML, Article, split_names
from corpusmill.text import decode

# Browsers read on past these end tags, where libxml2 would start a second document.
_PAGE_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_TYPESETTER = re.compile(r"mathjax|katex", re.IGNORECASE)
_DELIMITED = re.compile(r"\\\(((?:(?!\\\().)+?)\\\)|\\\[((?:(?!\\\[).)+?)\\\]|\$\$(.+?)\$\$", re.DOTALL)
_DELIMITERS = re.compile(r"\A(?:\\[(\[]|\$\$?)(.*?)(?:\\[)\]]|\$\$?)\Z", re.DOTALL)
_NOT_TYPESET = names("code math pre script style tex textarea title")
_NOTE_ID = re.compile(r"(?:fn|footnote|endnote)[-:\d]")
_NOTE_MARK_ID = re.compile(r"#(?:fnref|(?:foot|end)note-ref)")
_LINE_BREAK = "\u2028"
_TITLE_NAMES = ("citation_title", "dc.title")
_AUTHOR_NAMES = ("citation_author", "dc.creator", "author")


def read(doc: Document) -> Article:
    text = decode(doc.data, EncodingDetector.find_declared_encoding(doc.data, is_html=True))
    if doc.media_type == "application/xhtml+xml":
        text = _CDATA.sub(lambda match: escape(match[1]), text)
    return read_markup(doc, text)


def read_markup(doc: Document, text: str, *, guess_title: bool = True) -> Article:
    """With `guess_title`, a page's only `h1` is its title even where it is not marked as one."""
    root = _parse(text)
    if root is None:
        return Article("")
    _mark_formulas(root)
    language = root.get("lang") or root.get("xml:lang") or ""
    if made_by_latexml := _find(root, "ltx_document"):
        return _read_latexml(made_by_latexml[0])._replace(language=language)
    heading = _title_heading(root, guess_title)
    title = _meta(root, _TITLE_NAMES) or [_plain(root.find(".//head/title") if heading is None else heading)]
    byline = root.findall(".//header[@id='title-block-header']/p[@class='author']")  # pandoc's form
    authors = _people(byline) or _meta(root, _AUTHOR_NAMES)
    anchors, notes = _links(root)
    return Article(Flow(doc, heading, notes, anchors).write(root), title[0], authors, language)


def _parse(text: str) -> Element | None:
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    root = etree.fromstring(_PAGE_END.sub("", NOT_IN_XML.sub("", text.replace("\f", " "))).encode(), parser)
    # The parser stops at its limits without raising, which would lose the rest in silence.
    for problem in parser.error_log.filter_from_fatals():
        raise DocumentError("limit", "nesting", f"line {problem.line}: {problem.message}")
    return root


def _find(root: Element, class_name: str) -> list[Element]:
    found = cast(list[Element], root.xpath(".//*[contains(@class, $name)]", name=class_name))
    return [element for element in found if class_name in classes_of(element)]


def _read_latexml(article: Element) -> Article:
    """A page that has LaTeXML's structure already is only sanitised."""
    titles = _find(article, "ltx_title_document")
    authors = _people(_find(article, "ltx_personname"))
    return Article(copy_content(article).strip(), _plain(titles[0] if titles else None), authors)


def _plain(element: Element | None) -> str:
    """A title or name as a property holds it: with formulas as TeX, and without marks and notes."""
    if element is None:
        return ""
    parts = [element.text or ""]
    for child in element:
        if name_of(child) in ("math", "tex"):
            parts.append(f"${child.get('alttext') or child.text}$")
        elif child.tag == "br":
            parts.append(_LINE_BREAK)
        elif not {"ltx_note", "ltx_sup", "footnote-ref", "headerlink"}.intersection(classes_of(child)):
            parts.append(_plain(child))
        parts.append(child.tail or "")
    return "".join(parts)


def _people(bylines: list[Element]) -> list[str]:
    """The names in each byline's first line; the lines below are the address."""
    return [name for byline in bylines for name in split_names(_plain(byline).partition(_LINE_BREAK)[0])]


def _meta(root: Element, wanted: tuple[str, ...]) -> list[str]:
    """The values of the first of the wanted `meta` names that the page has."""
    found: dict[str, list[str]] = {}
    for meta in root.iter("meta"):
        if content := meta.get("content"):
            found.setdefault(meta.get("name", "").lower(), []).append(content)
    return next((found[name] for name in wanted if name in found), [])


def _title_heading(root: Element, guess: bool) -> Element | None:
    headings = [heading for heading in root.iter("h1") if text_of(heading)]
    marked = [heading for heading in headings if "title" in classes_of(heading)]
    if len(marked) == 1:
        return marked[0]
    return headings[0] if guess and len(headings) == 1 else None


def _links(root: Element) -> tuple[set[str], dict[Element, Element]]:
    """The ids that the page links to, and the footnote of each footnote mark."""
    items = {id: item for item in root.iter("li") if _NOTE_ID.match(id := item.get("id", ""))}
    inside_notes = {link for item in items.values() for link in item.iter("a")}
    anchors, notes = set(), {}
    for link in root.iter("a"):
        target = link.get("href", "")
        if name := link.get("name"):
            link.set("id", link.get("id", name))
        if link in inside_notes and _NOTE_MARK_ID.match(target):
            link.set("hidden", "")
        elif target.startswith("#") and target[1:] in items and link not in inside_notes:
            notes[link] = items.pop(target[1:])
            if (parent := link.getparent()) is not None and parent.tag == "sup":
                parent.tag = "span"
        elif target.startswith("#"):
            anchors.add(target[1:])
    return anchors, notes


def _mark_formulas(root: Element) -> None:
    """Give each MathML formula its TeX, and turn TeX in any of its usual wrappings into a `tex` element."""
    typeset_in_browser = False
    for element in list(root.iter()):
        name, classes = name_of(element), element.get("class")
        if name == "math":
            element.set("alttext", formulas.tex_of(element))
        elif name == "script" and (kind := element.get("type", "")).startswith("math/tex"):
            _make_tex(element, element.text or "", "display" in kind)
        elif name == "script":
            typeset_in_browser |= bool(_TYPESETTER.search(element.get("src", "")))
        elif name == "pre" and len(element) == 1 and element[0].get("class") == "language-math":
            _make_tex(element, element[0].text or "", True)
        elif name == "tex":
            element.tag = "span"
        elif classes and "math" in classes.split() and name in ("span", "div") and len(element) == 0:
            tex = _DELIMITERS.sub(r"\1", (element.text or "").strip())
            _make_tex(element, tex, name == "div" or "display" in classes.split())
    if typeset_in_browser:
        _split_delimited(root)


def _make_tex(element: Element, tex: str, display: bool) -> None:
    element.tag, element.text = "tex", NOT_IN_XML.sub("", tex.strip())
    element.set("display", "block" if display else "inline")


def _split_delimited(root: Element) -> None:
    r"""Find `\(x\)`, `\[x\]` and `$$x$$` in the text, as MathJax and KaTeX do."""
    pending = [root]
    while pending:
        parent = pending.pop()
        children = list(parent)
        pending += [child for child in children if name_of(child) not in _NOT_TYPESET]
        if _DELIMITED.search(parent.text or ""):
            parent.text, parent[:0] = _split(parent.text or "")
        for child in children:
            if _DELIMITED.search(child.tail or ""):
                child.tail, found = _split(child.tail or "")
                for formula in found:
                    child.addnext(formula)
                    child = formula


def _split(text: str) -> tuple[str, list[Element]]:
    """The text before the first formula, and the formulas with the text after each."""
    first, *rest = _DELIMITED.split(NOT_IN_XML.sub("", text))
    found = []
    for start in range(0, len(rest), 4):
        inline, bracketed, dollars, after = rest[start : start + 4]
        found.append(formula := etree.Element("tex"))
        _make_tex(formula, inline or bracketed or dollars, not inline)
        formula.tail = after
    return first, found
