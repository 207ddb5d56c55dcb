"""People's labels as RDF, in the W3C's Web Annotation vocabulary."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from urllib.parse import quote

import msgspec
from pyoxigraph import Literal

from corpusmill.enrichment.choosing import Decision, as_list
from corpusmill.ledger.spans import Span
from corpusmill.rdf.vocabulary import PREFIXES, TERMS

OA = "http://www.w3.org/ns/oa#"
_TYPE = f"{PREFIXES['rdf']}type"


def triples(graph: str, uri: str, decided: Mapping[str, Decision], spans: Sequence[Span]) -> bytes:
    """N-Triples about the document `uri`. The annotations are named after the graph."""
    lines: list[str] = []
    for name, decision in decided.items():
        if decision.origin and (values := as_list(decision.value)):
            subject = f"{graph}#property/{quote(name, safe='')}"
            lines += _annotation(subject, "classifying", uri, values, decision.author, decision.time)
            lines += _about(
                subject, {f"{TERMS}property": _text(name), f"{TERMS}origin": _text(decision.origin)}
            )
    for span in spans:
        subject = f"{graph}#span/{span.id}"
        target, selector = f"{subject}/target", f"{subject}/selector"
        lines += _annotation(subject, "tagging", target, [span.label], span.author, span.time)
        source = {f"{OA}hasSource": f"<{uri}>", f"{OA}hasSelector": f"<{selector}>"}
        lines += _about(target, {_TYPE: f"<{OA}SpecificResource>", **source})
        words = {f"{OA}{part}": _text(getattr(span.quote, part)) for part in ("exact", "prefix", "suffix")}
        lines += _about(selector, {_TYPE: f"<{OA}TextQuoteSelector>", **words})
    return "".join(lines).encode()


def _annotation(
    subject: str, motive: str, target: str, labels: Sequence[object], author: str, time: float
) -> Iterator[str]:
    created = datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    yield from _about(
        subject,
        {
            _TYPE: f"<{OA}Annotation>",
            f"{OA}motivatedBy": f"<{OA}{motive}>",
            f"{OA}hasTarget": f"<{target}>",
            f"{PREFIXES['dcterms']}creator": _text(author),
            f"{PREFIXES['dcterms']}created": f'"{created}"^^<{PREFIXES["xsd"]}dateTime>',
        },
    )
    # An annotation has at most one `oa:bodyValue`, and a property can have many values.
    for label in labels:
        yield from _about(subject, {f"{TERMS}label": _text(label)})


def _about(subject: str, objects: Mapping[str, str]) -> list[str]:
    return [f"<{subject}> <{predicate}> {term} .\n" for predicate, term in objects.items()]


def _text(value: object) -> str:
    return str(Literal(value if isinstance(value, str) else msgspec.json.encode(value).decode()))
