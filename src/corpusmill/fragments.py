"""A service with an `xpath` is called once for each match. Here a document is cut, and the replies joined."""

import re
from collections.abc import Sequence
from typing import Any

from lxml import etree
from pyoxigraph import Literal, NamedNode, Triple

from corpusmill.document import MAX_EVENTS, Document
from corpusmill.errors import DocumentError, Skip, UsageError
from corpusmill.model import Content, Status
from corpusmill.rdf import annotations, vocabulary
from corpusmill.resources import parts
from corpusmill.service import Service
from corpusmill.words import tree

NAMESPACES = {
    "xhtml": tree.XHTML,
    "m": tree.MATHML,
    "mathml": tree.MATHML,
    "svg": "http://www.w3.org/2000/svg",
}
MAX_FRAGMENTS = 200_000
MAX_TOTAL_SIZE = 500_000_000

_IS_PART_OF = NamedNode(vocabulary.PREFIXES["dcterms"] + "isPartOf")
_XPATH = NamedNode(vocabulary.TERMS + "xpath")
_FOUND_IN = NamedNode(vocabulary.TERMS + "foundIn")
_PREFIXES = f"The prefixes are: {', '.join(NAMESPACES)}."
_STRING = re.compile("\"[^\"]*\"|'[^']*'")
_NAME = re.compile(r"(?:([^\W\d][\w.-]*):(?!:))?(\$?[^\W\d][\w.-]*|\*)\s*(\()?")
_CALLABLE = """* and or div mod node text comment processing-instruction last position count id local-name
    namespace-uri name string concat starts-with contains substring-before substring-after substring
    string-length normalize-space translate boolean not true false lang number sum floor ceiling round"""
_BY_SEVERITY = (Status.OK, Status.WARNING, Status.ERROR, Status.FATAL)


class Fragment(Document):
    """A match, with its document's id, properties and prerequisites. Its `uri` points into the document."""

    def __init__(self, doc: Document, content: Content, uri: str, xpath: str) -> None:
        super().__init__(
            doc.id,
            content,
            properties=doc._properties,
            prerequisites=doc._prerequisites,
            surroundings=doc._surroundings,
        )
        self.xpath = xpath
        self._uri = uri

    @property
    def uri(self) -> str:
        return self._uri


def check(xpath: str) -> None:
    """Raise `UsageError` for an XPath that cannot select anything."""
    probe = etree.Element(f"{{{tree.XHTML}}}html")
    try:
        selected = _compile(xpath)(probe)
    except (etree.XPathError, ValueError) as error:
        raise UsageError(f"{xpath!r} is not a usable XPath 1.0 expression: {error}. {_PREFIXES}") from error
    if not isinstance(selected, list):
        raise UsageError(f"The XPath {xpath!r} gives a value. It must select elements, attributes or text.")
    # libxml2 looks a name up only when it evaluates its step, and the probe reaches few steps.
    for prefix, name, call in _NAME.findall(_STRING.sub('""', xpath)):
        if prefix and prefix != "xml" and prefix not in NAMESPACES:
            raise UsageError(f"The XPath {xpath!r} has the unknown prefix {prefix!r}. {_PREFIXES}")
        if name.startswith("$") or (call and (prefix or name not in _CALLABLE.split())):
            raise UsageError(f"The XPath {xpath!r} uses {name}, which XPath 1.0 does not define.")


def split(service: Service, doc: Document) -> list[Document]:
    if service.xpath.strip() == "/":
        return [Fragment(doc, doc.content, doc.uri, "/")]
    root = tree.parse(doc)
    try:
        matches: Any = _compile(service.xpath)(root)
    except etree.XPathError as error:
        raise DocumentError("xpath", "failed", f"{service.xpath}: {error}") from error
    if not matches:
        doc.info(
            "xpath", "no_match", f"Nothing matches {service.xpath}. XHTML's elements need the prefix xhtml."
        )
    if len(matches) > MAX_FRAGMENTS:
        raise DocumentError("xpath", "too_many", f"{len(matches):,} matches; the limit is {MAX_FRAGMENTS:,}.")
    pointers = tree.Pointers(doc)
    fragments: list[Document] = []
    size = 0
    for number, match in enumerate(matches, 1):
        if isinstance(match, tree.Element) and isinstance(match.tag, str):
            content = Content(etree.tostring(match, encoding="utf-8", with_tail=False), doc.media_type)
            xpath, uri = pointers.path_of(match), pointers.to_element(match)
        else:
            text = match if isinstance(match, str) else getattr(match, "text", None) or ""
            content = Content(text.encode(), "text/plain")
            xpath = f"({service.xpath})[{number}]"
            uri = pointers.to_path(xpath)
        size += content.size
        if size > MAX_TOTAL_SIZE:
            raise DocumentError("xpath", "too_large", f"The matches hold over {MAX_TOTAL_SIZE:,} bytes.")
        fragments.append(Fragment(doc, content, uri, xpath))
    return fragments


def join(service: Service, doc: Document, fragments: Sequence[Document], values: Sequence[object]) -> Content:
    """The document's output, from what the service returned or raised for each of `split`'s fragments."""
    replies = []
    for fragment, value in zip(fragments, values, strict=True):
        assert isinstance(fragment, Fragment)
        if isinstance(value, Skip):
            fragment.info(value.category, value.what, value.details)
        elif not isinstance(value, BaseException):
            replies.append((fragment, value))
    triples = (
        [] if service.kind == "aggregator" else [t for r in replies for t in _annotations(service, doc, *r)]
    )
    for fragment in fragments:
        _take_over(doc, fragment)
    for value in values:
        if isinstance(value, BaseException) and not isinstance(value, Skip):
            raise value

    if service.kind == "aggregator":
        uris = [fragment.uri for fragment, _ in replies]
        content = parts.encode_all(service, doc, [value for _, value in replies], uris)
    else:
        content = annotations.serialize(service, doc, triples)
    if stated := [fragment.status for fragment in fragments if fragment.status in _BY_SEVERITY]:
        doc.status = max([*stated, doc.log.status], key=_BY_SEVERITY.index)
    return content


def _take_over(doc: Document, fragment: Document) -> None:
    """All of a fragment's messages are counted; the first of each kind is kept, with the fragment's place."""
    place, log = fragment.uri.removeprefix(doc.uri), fragment.log.text
    for severity, category, what, count in fragment.log.messages:
        start = re.escape(f"{severity.capitalize()}:{category}:{what}")
        line = re.search(rf"^{start} (.*(?:\n\t.*)*)", log, re.MULTILINE)
        details = line[1].replace("\n\t", "\n") if line else ""
        doc.log.add(severity, category, what, f"{place} {details}", times=count)
    for name, found in (fragment.found or {}).items():
        doc.set_property(name, found)
    for metric, amount in (fragment.counts or {}).items():
        doc.count(metric, amount)
    if fragment.events:
        doc.events = [*(doc.events or ()), *fragment.events][:MAX_EVENTS]


def _annotations(service: Service, doc: Document, fragment: Fragment, value: object) -> list[Triple]:
    triples = annotations.triples_of(service, fragment, value, fragment.uri)
    if not triples or fragment.uri == doc.uri:
        return triples
    whole, part = NamedNode(doc.uri), NamedNode(fragment.uri)
    if service.provider.get("type") != "python":
        # An outside worker knows only the entry, and says about it what it found in the fragment.
        triples = [Triple(part, t.predicate, t.object) if t.subject == whole else t for t in triples]
    if not any(triple.subject == part for triple in triples):
        subjects = dict.fromkeys(triple.subject for triple in triples if triple.subject != whole)
        triples += [Triple(subject, _FOUND_IN, part) for subject in subjects]
    return [*triples, Triple(part, _IS_PART_OF, whole), Triple(part, _XPATH, Literal(fragment.xpath))]


def _compile(xpath: str) -> etree.XPath:
    return etree.XPath(xpath, namespaces=NAMESPACES, regexp=False, smart_strings=False)
