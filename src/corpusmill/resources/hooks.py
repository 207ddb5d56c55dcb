"""An aggregator's own `merge` and `finish`, dressed as a converter so that they run under supervision."""

import inspect
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from corpusmill.decorators import Definition, converter
from corpusmill.document import Document
from corpusmill.errors import DocumentError
from corpusmill.model import Content
from corpusmill.providers.python import definition_of
from corpusmill.resources import parts, values
from corpusmill.resources.reading import Resource
from corpusmill.service import Service

MERGE, FINISH = "merge", "finish"
MERGED = "merged"
"""The name under which `finish` gets the resource, where the aggregator has no `merge`."""


def stand_in(aggregator: Service) -> Service:
    """The service that runs the aggregator's hooks, with its secrets."""
    return Service(
        name=call_hook.__name__,
        version=aggregator.version,
        kind="converter",
        provider={"type": "python", "module": __name__},
        options={"aggregator": msgspec.to_builtins(aggregator)},
        secrets=aggregator.secrets,
    )


def _load(options: Mapping[str, Any]) -> tuple[Service, Definition]:
    service = msgspec.convert(options["aggregator"], Service)
    return service, definition_of(service)


@converter(setup=_load)
def call_hook(doc: Document, aggregator: tuple[Service, Definition]) -> Content:
    """The document's id is `MERGE` or `FINISH`, and each of its lines is a part."""
    service, definition = aggregator
    merged = _merge(definition, doc.data) if definition.merge else [doc.resources[MERGED]]
    if doc.id == MERGE:
        return Content(values.dump(merged), parts.VALUES)
    if not merged or not definition.finish:
        return _as_file(service, merged[0] if merged else None)
    parameters = inspect.signature(definition.finish).parameters.values()
    positional = [p for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
    return _as_file(service, definition.finish(*[merged[0], service.options][: max(1, len(positional))]))


def _merge(definition: Definition, lines: bytes) -> list[Any]:
    """One value, or none."""
    assert definition.merge is not None
    merged: list[Any] = []
    for line in lines.splitlines():
        for value in values.load(line):
            merged = [definition.merge(merged[0], value) if merged else value]
            if merged[0] is None:
                raise DocumentError("service", "wrong_output", "`merge` must return the combined value.")
    return merged


def _as_file(service: Service, value: Any) -> Content:
    if isinstance(value, Content):
        return value
    if isinstance(value, str):
        return Content(value.encode(), service.output or "text/plain")
    if isinstance(value, bytes):
        return Content(value, service.output or "application/octet-stream")
    if (rdflib := sys.modules.get("rdflib")) and isinstance(value, rdflib.Graph):
        return Content(value.serialize(format="turtle", encoding="utf-8"), "text/turtle")
    if isinstance(value, Resource):
        value = value.value
    elif isinstance(value, Iterator):
        value = list(value)
    elif hasattr(value, "to_pylist"):  # An Arrow table.
        value = value.to_pylist()
    return Content(values.dump(value), parts.VALUES)
