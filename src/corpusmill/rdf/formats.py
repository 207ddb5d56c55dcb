"""Read and write the four RDF formats. Nothing here opens a file or an address that the RDF names."""

import re
from collections.abc import Iterable

import pyoxigraph
from pyoxigraph import BlankNode, RdfFormat, Triple

from corpusmill.rdf.vocabulary import PREFIXES

TURTLE = "text/turtle"
N_TRIPLES = "application/n-triples"
RDF_XML = "application/rdf+xml"
JSON_LD = "application/ld+json"

FORMATS = {
    TURTLE: RdfFormat.TURTLE,
    N_TRIPLES: RdfFormat.N_TRIPLES,
    RDF_XML: RdfFormat.RDF_XML,
    JSON_LD: RdfFormat.JSON_LD,
}
_SPELLINGS = {
    spelling: name
    for name, spellings in {
        TURTLE: "turtle ttl application/x-turtle",
        N_TRIPLES: "ntriples n-triples nt",
        RDF_XML: "rdfxml rdf/xml rdf",
        JSON_LD: "jsonld json-ld",
    }.items()
    for spelling in (name, *spellings.split())
}
_XML = re.compile(rb"\s*<(?:[?!]|[\w:.-]+\s)")
_JSON = re.compile(rb"\s*(?:\{|\[\s*[{\]]\s*(?:\"|$))")
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def media_type(spelling: str) -> str | None:
    return _SPELLINGS.get(spelling.partition(";")[0].strip().lower())


def guess(data: bytes) -> str:
    """The format of RDF whose service states none. Turtle includes N-Triples."""
    data = data.removeprefix(_BYTE_ORDER_MARK)
    return RDF_XML if _XML.match(data) else JSON_LD if _JSON.match(data) else TURTLE


def read(data: bytes, media_type: str, base: str) -> list[Triple]:
    """Raises `SyntaxError`."""
    data = data.removeprefix(_BYTE_ORDER_MARK)
    if not data.strip():
        return []
    quads = pyoxigraph.parse(data, FORMATS[media_type], base_iri=base, rename_blank_nodes=True)
    return [quad.triple for quad in quads]


def write(triples: Iterable[Triple], media_type: str) -> bytes:
    """The same statements always give the same bytes, so that an unchanged output reruns nothing."""
    names: dict[BlankNode, BlankNode] = {}

    def renamed(node: BlankNode) -> BlankNode:
        return names.get(node) or names.setdefault(node, BlankNode(f"b{len(names)}"))

    stable = [
        Triple(
            renamed(triple.subject) if isinstance(triple.subject, BlankNode) else triple.subject,
            triple.predicate,
            renamed(triple.object) if isinstance(triple.object, BlankNode) else triple.object,
        )
        for triple in triples
    ]
    predicates = {triple.predicate.value for triple in stable}
    used = {name: iri for name, iri in PREFIXES.items() if any(p.startswith(iri) for p in predicates)}
    return pyoxigraph.serialize(stable, format=FORMATS[media_type], prefixes=used) or b""
