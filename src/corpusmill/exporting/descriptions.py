"""Properties and tags, as JSON Lines, CSV and XMP."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO
from xml.sax.saxutils import escape

import msgspec

from corpusmill.enrichment.choosing import as_list
from corpusmill.exporting import columns
from corpusmill.exporting.rows import Row, Subject, Tally
from corpusmill.exporting.spreadsheets import csv_chunks
from corpusmill.rdf.vocabulary import PREFIXES
from corpusmill.uima.xmi_writing import storable

_OWN_COLUMNS = ("id", "status", "tags")
_NAMESPACES = {
    **{prefix: PREFIXES[prefix] for prefix in ("dc", "cm")},
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
}
# Each XMP property with its kind of array, if it is one, and the properties that it is taken from.
_XMP = {
    "dc:title": ("Alt", "dc:title", "title"),
    "dc:description": ("Alt", "dc:description", "description", "abstract"),
    "dc:rights": ("Alt", "dc:rights", "rights", "license"),
    "dc:creator": ("Seq", "dc:creator", "authors", "author"),
    "dc:language": ("Bag", "dc:language", "language"),
    "photoshop:Headline": ("", "headline"),
    "photoshop:DateCreated": ("", "dc:created"),
    "xmp:Rating": ("", "xmp:rating"),
}
_KEYWORDS = ("keywords", "dc:subject", "dc:subjects")
_NOT_IN_NAME = re.compile(r"\A[^A-Za-z]|[^A-Za-z0-9_.-]|_(?=x)")


def _details(row: Row) -> dict[str, Any]:
    assert row.details is not None
    return row.details


def write_json_lines(file: BinaryIO, subject: Subject, buckets: Iterable[list[Row]]) -> Tally:
    tally, encoder = Tally(), msgspec.json.Encoder()
    for rows in buckets:
        records = [{"id": row.entry, "properties": row.properties or {}, **_details(row)} for row in rows]
        file.write(encoder.encode_lines(records))
        tally.documents += len(rows)
    return tally


def write_csv(file: BinaryIO, subject: Subject, buckets: Iterable[list[Row]]) -> Tally:
    tally, names = Tally(), [name for name in subject.columns if name != "tags"]

    def lines() -> Iterator[tuple[Any, ...]]:
        for rows in buckets:
            found = [row.properties or {} for row in rows]
            cells = [columns.values_of(name, subject.columns, found) for name in names]
            for row, *values in zip(rows, *cells, strict=True):
                yield row.entry, row.status, _details(row)["tags"], *values
            tally.documents += len(rows)

    header = [*_OWN_COLUMNS, *(f"property:{name}" if name in _OWN_COLUMNS else name for name in names)]
    file.writelines(csv_chunks(header, lines()))
    return tally


def as_xmp(row: Row) -> bytes:
    """Tags and subjects become the keywords. A property that XMP has no place for is in `cm:`."""
    rest = {name: value for name, value in (row.properties or {}).items() if as_list(value)}
    rest.pop("tags", None)
    keywords = [item for name in _KEYWORDS for item in as_list(rest.pop(name, None))] + _details(row)["tags"]
    elements = [_element("dc:subject", "Bag", keywords)] if keywords else []
    for name, (array, *sources) in _XMP.items():
        if source := next((source for source in sources if source in rest), None):
            elements.append(_element(name, array, as_list(rest.pop(source))))
    for name, value in rest.items():
        local = _NOT_IN_NAME.sub(lambda match: f"_x{ord(match[0]):04X}_", name) or "_"
        elements.append(_element(f"cm:{local}", "Seq" if isinstance(value, list) else "", as_list(value)))
    namespaces = " ".join(f'xmlns:{prefix}="{iri}"' for prefix, iri in _NAMESPACES.items())
    return (
        '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n'
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/">\n<rdf:RDF xmlns:rdf="{PREFIXES["rdf"]}">\n'
        f'<rdf:Description rdf:about="" {namespaces}>\n{"".join(elements)}</rdf:Description>\n'
        '</rdf:RDF>\n</x:xmpmeta>\n<?xpacket end="w"?>\n'
    ).encode()


def _element(name: str, array: str, values: list[Any]) -> str:
    texts = list(dict.fromkeys(escape(storable(columns.as_text(value))) for value in values))
    if array == "Alt":
        inside = f'<rdf:Alt><rdf:li xml:lang="x-default">{"; ".join(texts)}</rdf:li></rdf:Alt>'
    elif array:
        inside = f"<rdf:{array}>{''.join(f'<rdf:li>{text}</rdf:li>' for text in texts)}</rdf:{array}>"
    else:
        inside = "; ".join(texts)
    return f"  <{name}>{inside}</{name}>\n"
