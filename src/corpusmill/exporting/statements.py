"""Analysers' annotations as RDF, with PROV-O on which service and version said what."""

import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO
from urllib.parse import quote

import pyoxigraph
from pyoxigraph import DefaultGraph, Literal, NamedNode, Quad, RdfFormat, Triple

from corpusmill.document import Document
from corpusmill.errors import DocumentError
from corpusmill.exporting.rows import Row, Subject, Tally, outputs
from corpusmill.model import digest
from corpusmill.rdf import formats
from corpusmill.rdf.vocabulary import PREFIXES
from corpusmill.uima.xmi_writing import storable

_PREFIXES = {**PREFIXES, "prov": "http://www.w3.org/ns/prov#"}
_ENDS_IN_XML_NAME = re.compile(r"[^\W\d][\w.-]*\Z")


def _term(name: str) -> NamedNode:
    prefix, _, local = name.partition(":")
    return NamedNode(_PREFIXES[prefix] + local)


_TYPE, _LABEL, _VERSION = _term("rdf:type"), _term("rdfs:label"), _term("dcterms:hasVersion")
_ENTITY, _AGENT = _term("prov:Entity"), _term("prov:SoftwareAgent")
_ATTRIBUTED, _DERIVED = _term("prov:wasAttributedTo"), _term("prov:wasDerivedFrom")


def write_nquads(file: BinaryIO, subject: Subject, buckets: Iterable[list[Row]]) -> Tally:
    return _write(file, subject, buckets, RdfFormat.N_QUADS)


def write_turtle(file: BinaryIO, subject: Subject, buckets: Iterable[list[Row]]) -> Tally:
    return _write(file, subject, buckets, RdfFormat.TURTLE)


def write_rdfxml(file: BinaryIO, subject: Subject, buckets: Iterable[list[Row]]) -> Tally:
    return _write(file, subject, buckets, RdfFormat.RDF_XML)


def _write(file: BinaryIO, subject: Subject, buckets: Iterable[list[Row]], format: RdfFormat) -> Tally:
    tally = Tally()
    pyoxigraph.serialize(_quads(subject, buckets, format, tally), file, format, prefixes=_PREFIXES)
    return tally


def _quads(subject: Subject, buckets: Iterable[list[Row]], format: RdfFormat, tally: Tally) -> Iterator[Quad]:
    """A document's annotations are one `prov:Entity`, which names their graph where the format has graphs."""
    agents: dict[str, NamedNode] = {}
    for row, doc in outputs(subject, buckets):
        name = NamedNode(subject.graphs + quote(row.entry))
        try:
            triples = _read(doc, name, format)
        except DocumentError as error:
            tally.refuse(error)
            continue
        version = (row.details or {})["version"]
        if version not in agents:
            iri = f"urn:corpusmill-service:{quote(subject.service, safe='')}:{quote(version, safe='')}"
            agent = agents[version] = NamedNode(iri)
            yield Quad(agent, _TYPE, _AGENT)
            yield Quad(agent, _LABEL, Literal(subject.service))
            yield Quad(agent, _VERSION, Literal(version))
        yield Quad(name, _TYPE, _ENTITY)
        yield Quad(name, _ATTRIBUTED, agents[version])
        yield Quad(name, _DERIVED, NamedNode(doc.uri))
        graph = name if format.supports_datasets else DefaultGraph()
        for triple in triples:
            yield Quad(triple.subject, triple.predicate, triple.object, graph)
        tally.documents += 1


def _read(doc: Document, name: NamedNode, format: RdfFormat) -> list[Triple]:
    if doc.media_type not in formats.FORMATS:
        raise DocumentError("rdf", "other_format")
    try:
        triples = formats.read(doc.data, doc.media_type, doc.uri)
    except SyntaxError:
        raise DocumentError("rdf", "invalid") from None
    if format == RdfFormat.RDF_XML and not all(map(_fits_xml, triples)):
        raise DocumentError("rdf", "not_expressible_in_xml")
    return formats.with_stable_blanks(triples, prefix=f"b{digest(name.value.encode()):x}n")


def _fits_xml(triple: Triple) -> bool:
    text = triple.object.value if isinstance(triple.object, Literal) else ""
    return bool(_ENDS_IN_XML_NAME.search(triple.predicate.value)) and storable(text) == text
