"""A CAS to XMI, in the form that UIMA's own serialiser gives it."""

import math
import re
from collections.abc import Callable
from typing import Any

from corpusmill.uima.cas import Cas, Structure
from corpusmill.uima.typesystem import ARRAYS, BOOLEAN, FRACTIONS, LISTS, SOFA, STRING, WHOLE_NUMBERS, Feature
from corpusmill.uima.xmi_reading import NO_NAMESPACE, SOFA_FEATURES, XMI_NAMESPACE

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
_SPECIAL = re.compile(f"[{''.join(_ESCAPES)}]|{_NOT_IN_XML.pattern}")
_CAS_PACKAGE = "uima.cas"

Writer = Callable[[Any], object]


def write_xmi(cas: Cas) -> bytes:
    prefixes = {_CAS_PACKAGE: "cas", "": "xmi"}
    layouts: dict[str, tuple[str, dict[str, Writer | None]]] = {}
    parts = ['<cas:NULL xmi:id="0"/>']
    for structure in cas.structures.values():
        if structure.type not in layouts:
            layouts[structure.type] = _tag(structure.type, prefixes), _writers(cas, structure.type)
        tag, writers = layouts[structure.type]
        attributes = children = ""
        for name, value in structure.values.items():
            if value is None:
                continue
            if write := writers[name]:
                attributes += f' {name}="{write(value)}"'
            elif items := (value if isinstance(value, list) else value.values["elements"]):
                children += "".join([f"<{name}>{_escaped(item or '')}</{name}>" for item in items])
            else:
                attributes += f' {name}=""'
        end = f">{children}</{tag}>" if children else "/>"
        parts.append(f'<{tag} xmi:id="{structure.id}"{attributes}{end}')
    for view in cas.views.values():
        members = " ".join([str(member.id) for member in view.members])
        parts.append(f'<cas:View sofa="{view.id}" members="{members}"/>')

    namespaces = "".join(
        f' xmlns:{prefix}="http:///{package.replace(".", "/")}.ecore"'
        for package, prefix in prefixes.items()
        if package
    )
    root = f'<xmi:XMI xmlns:xmi="{XMI_NAMESPACE}"{namespaces} xmi:version="2.0">'
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', root, *parts, "</xmi:XMI>\n"]).encode()


def _tag(type: str, prefixes: dict[str, str]) -> str:
    package, _, name = type.rpartition(".")
    package = package or NO_NAMESPACE
    if package not in prefixes:
        prefix = package.rpartition(".")[2]
        taken = prefix in prefixes.values() or prefix.lower().startswith("xml")
        prefixes[package] = f"type{len(prefixes)}" if taken else prefix
    return f"{prefixes[package]}:{name}"


def _writers(cas: Cas, type: str) -> dict[str, Writer | None]:
    """How each feature becomes an attribute. None stands for strings, which become child elements."""
    if type in ARRAYS:
        return {"elements": _items_writer(cas, type)}
    features = SOFA_FEATURES if type == SOFA else cas.types.features(type)
    return {name: _writer(cas, feature) for name, feature in features.items()}


def _writer(cas: Cas, feature: Feature) -> Writer | None:
    if (feature.range in ARRAYS or feature.range in LISTS) and not feature.shared:
        write = _items_writer(cas, feature.range)
        return write and (lambda array: write(array.values["elements"]))
    primitive = cas.types.primitive(feature.range)
    if primitive in WHOLE_NUMBERS:
        return int
    if primitive in FRACTIONS:
        return _fraction
    if primitive == BOOLEAN:
        return lambda value: "true" if value else "false"
    return _escaped if primitive else _id


def _items_writer(cas: Cas, type: str) -> Writer | None:
    element = ARRAYS.get(type) or LISTS[type]
    if element == STRING:
        return None
    if type == "uima.cas.ByteArray":
        return lambda items: bytes([item & 0xFF for item in items]).hex().upper()
    write = _writer(cas, Feature(element))
    assert write
    return lambda items: " ".join([str(write(item)) for item in items])


def _id(structure: Structure | None) -> int:
    return structure.id if structure else 0


def _fraction(number: float) -> str:
    if math.isfinite(number):
        return repr(float(number))
    return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"


def storable(text: str) -> str:
    """A character that XML forbids becomes a space, so that offsets stay right."""
    return _NOT_IN_XML.sub(" ", text)


def _escaped(value: object) -> str:
    text = str(value)
    if _SPECIAL.search(text):
        text = storable(text)
        for character, escape in _ESCAPES.items():
            text = text.replace(character, escape)
    return text
