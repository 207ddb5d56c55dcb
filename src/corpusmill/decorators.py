"""Turn a Python function into a service. The function stays callable, so it can be tested alone."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack

import msgspec

from corpusmill import format_names
from corpusmill.errors import UsageError
from corpusmill.service import Kind, Service
from corpusmill.settings import parse_size

Function = TypeVar("Function", bound=Callable[..., Any])
Dependencies = Callable[[Mapping[str, Any]], object]

ATTRIBUTE = "__corpusmill__"


class Fields(TypedDict, total=False):
    """The signature's fields, as in `Service`, and how the function is called, as in `Definition`."""

    name: str
    version: str
    input: str
    output: str
    requires: Sequence[str]
    accepts: Sequence[str]
    properties: Sequence[str]
    options: Mapping[str, Any]
    file_options: Sequence[str]
    tuning_options: Sequence[str]
    secrets: Sequence[str]
    xpath: str
    resource: str
    max_size: int | str
    min_confidence: float
    paid: bool
    cache: bool
    needs: Mapping[str, float]
    setup: Callable[[Mapping[str, Any]], Any]
    batch_size: int
    concurrency: int
    code: Sequence[str | Path]
    depends_on: Dependencies
    merge: Callable[[Any, Any], Any]
    finish: Callable[..., Any]


@dataclass(frozen=True)
class Definition:
    """A decorated function, with what cannot be written into its signature."""

    service: Service
    function: Callable[..., Any]
    setup: Callable[[Mapping[str, Any]], Any] | None = None
    """Called with the options, once per process. Its result is the function's second argument."""
    batch_size: int = 0
    """With it, the function takes a list of documents and returns a list of outputs."""
    concurrency: int = 1
    """Calls at once in each process, in threads, for functions that wait on a network."""
    code: Sequence[str | Path] = ()
    """Further files and folders that decide the output, relative to the function's file."""
    depends_on: Dependencies | None = None
    """Called with the options; returns whatever else decides the output, such as a program's version."""
    merge: Callable[[Any, Any], Any] | None = None
    """Combines two of an aggregator's partial results, in any order. By default counts are added."""
    finish: Callable[..., Any] | None = None
    """Turns an aggregator's merged result into its resource."""


def _decorator(kind: Kind, fields: Mapping[str, Any]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        calling = {key: value for key, value in fields.items() if key in Definition.__dataclass_fields__}
        signature = {
            "name": function.__name__,
            "version": "0.1",
            "kind": kind,
            "description": (inspect.getdoc(function) or "").partition("\n")[0],
            "provider": {"type": "python", "module": function.__module__},
            "hooks": [hook for hook in ("merge", "finish") if hook in calling],
            **{key: value for key, value in fields.items() if key not in calling},
        }
        try:
            service = msgspec.convert(_spelt_out(signature), Service)
        except msgspec.ValidationError as error:
            raise UsageError(f"The service {signature['name']} is declared wrongly: {error}") from error
        setattr(function, ATTRIBUTE, Definition(service, function, **calling))
        return function

    return decorate


def _spelt_out(signature: dict[str, Any]) -> dict[str, Any]:
    """The short forms that a signature file may have too: `output="html"`, `requires="tei"`, `"5MB"`."""
    for name in ("requires", "accepts", "properties", "secrets"):
        if isinstance(signature.get(name), str):
            signature[name] = [signature[name]]
    if isinstance(signature["version"], int | float):
        signature["version"] = str(signature["version"])
    if isinstance(output := signature.get("output"), str) and output:
        signature["output"] = format_names.media_type(output)
    if isinstance(signature.get("max_size"), str):
        signature["max_size"] = parse_size(signature["max_size"])
    return signature


def converter(**fields: Unpack[Fields]) -> Callable[[Function], Function]:
    """A function from a document to its new form: text, bytes or a `Content`."""
    return _decorator("converter", fields)


def analyzer(**fields: Unpack[Fields]) -> Callable[[Function], Function]:
    """A function from a document to RDF about it: a dict, an rdflib graph or serialised RDF."""
    return _decorator("analyzer", fields)


def aggregator(**fields: Unpack[Fields]) -> Callable[[Function], Function]:
    """A function from a document to its part of a resource that covers the corpus."""
    return _decorator("aggregator", fields)


def enricher(*, kind: str = "", **fields: Unpack[Fields]) -> Callable[[Function], Function]:
    """A function from a document to labels, tags and suggestions for its properties."""
    return _decorator("enricher", {**fields, "label_kind": kind})


def definitions_in(module: object) -> list[Definition]:
    """The services that a module holds, directly or in a list, in the order of their definition."""
    found: dict[str, Definition] = {}
    for value in vars(module).values():
        for candidate in value if isinstance(value, list) else [value]:
            if inspect.isfunction(candidate) and (definition := getattr(candidate, ATTRIBUTE, None)):
                found[definition.service.name] = definition
    return list(found.values())
