"""A photo's EXIF, IPTC and XMP tags as properties. Only those listed here are read: none is a location."""

import re
import warnings
from typing import Any, BinaryIO

from corpusmill.errors import CorpusmillError
from corpusmill.log import Log
from corpusmill.model import Properties
from corpusmill.text import decode

_EXIF_FOLDER = 0x8769
_EXIF = {
    0x010E: "dc:description",
    0x013B: "dc:creator",
    0x8298: "dc:rights",
    0x9003: "dc:created",
    0x010F: "exif:make",
    0x0110: "exif:model",
    0xA434: "exif:lens",
    0x0112: "exif:orientation",
    0x829A: "exif:exposure_time",
    0x829D: "exif:f_number",
    0x8827: "exif:iso",
    0x920A: "exif:focal_length",
}
_WINDOWS = {0x9C9B: "dc:title", 0x9C9E: "keywords"}
_IPTC = {
    5: "dc:title",
    25: "keywords",
    80: "dc:creator",
    105: "headline",
    116: "dc:rights",
    120: "dc:description",
}
_DC = "{http://purl.org/dc/elements/1.1/}"
_XMP = {
    f"{_DC}title": "dc:title",
    f"{_DC}description": "dc:description",
    f"{_DC}creator": "dc:creator",
    f"{_DC}rights": "dc:rights",
    f"{_DC}subject": "keywords",
    "{http://ns.adobe.com/photoshop/1.0/}Headline": "headline",
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated": "dc:created",
    "{http://ns.adobe.com/xap/1.0/}Rating": "xmp:rating",
}
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_EXIF_DATE = re.compile(r"(\d{4}):(\d\d):(\d\d) ")


def properties(stream: BinaryIO, log: Log) -> Properties | None:
    """XMP outranks IPTC, which outranks EXIF. A file that is no readable image has none."""
    from PIL import Image, IptcImagePlugin, UnidentifiedImageError

    if b"ftyp" in stream.read(12):
        _register_heif()
    stream.seek(0)
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(stream) as image:
            found: Properties = {"image:width": image.width, "image:height": image.height}
            # For a PNG with no EXIF before its pixels, Pillow would decode them all to look behind.
            if image.format != "PNG" or "exif" in image.info:
                exif = image.getexif()
                found |= _from_exif({**exif, **exif.get_ifd(_EXIF_FOLDER)})
            found |= _from_iptc(IptcImagePlugin.getiptcinfo(image) or {})
            return found | from_xmp(image.info.get("xmp") or b"")
    except UnidentifiedImageError:
        return None
    except CorpusmillError:
        raise
    except Exception as error:  # Pillow's parsers raise all kinds on damaged tags.
        log.add("info", "properties", "unreadable_tags", error)
        return None


def _register_heif() -> None:
    try:
        from pillow_heif import register_heif_opener
    except ImportError:
        return
    register_heif_opener()


def _from_exif(tags: dict[int, Any]) -> Properties:
    found: Properties = {}
    for tag, name in _EXIF.items():
        value = tags.get(tag)
        if isinstance(value, str | bytes):
            # Pillow takes the bytes for Latin-1, and most programs write UTF-8.
            text = decode(value.encode("latin-1", "replace") if isinstance(value, str) else value).strip(
                "\0 "
            )
            if text:
                found[name] = _EXIF_DATE.sub(r"\1-\2-\3T", text) if name == "dc:created" else text
        elif isinstance(value, int):
            found[name] = value
        elif getattr(value, "denominator", 0):
            found[name] = float(tags[tag])
    for tag, name in _WINDOWS.items():
        if text := bytes(tags.get(tag, b"")).decode("utf-16-le", "ignore").strip("\0 "):
            found[name] = [word.strip() for word in text.split(";")] if name == "keywords" else text
    return found


def _from_iptc(records: dict[tuple[int, int], Any]) -> Properties:
    found: Properties = {}
    for number, name in _IPTC.items():
        values = records.get((2, number)) or []
        _set(
            found,
            name,
            [decode(value) for value in (values if isinstance(values, list) else [values]) if value],
        )
    return found


def from_xmp(packet: bytes | str) -> Properties:
    if not packet:
        return {}
    from lxml import etree

    parser = etree.XMLParser(recover=True, resolve_entities=False, no_network=True)
    root = etree.fromstring(
        (packet.encode() if isinstance(packet, str) else packet).strip(b"\0") or b"<x/>", parser
    )
    found: Properties = {}
    for description in root.iterfind(f".//{_RDF}RDF/{_RDF}Description") if root is not None else ():
        for tag, name in _XMP.items():
            element = description.find(tag)
            if element is None:
                _set(found, name, [description.get(tag) or ""])
            else:
                texts = [item.text or "" for item in element.iter(f"{_RDF}li")] or [element.text or ""]
                _set(found, name, texts[:1] if element.find(f"{_RDF}Alt") is not None else texts)
    return found


def _set(found: Properties, name: str, texts: list[str]) -> None:
    if texts := [text.strip() for text in texts if text.strip()]:
        found[name] = texts if name == "keywords" else "; ".join(texts)
