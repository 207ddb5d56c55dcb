"""Run converters, analysers, aggregators and enrichers over large document corpora."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corpusmill.decorators import aggregator, analyzer, converter, enricher
    from corpusmill.document import Document
    from corpusmill.errors import CorpusmillError, DocumentError, Skip, UnavailableError, UsageError
    from corpusmill.model import Content
    from corpusmill.service import Service

__version__ = "0.1.0"

__all__ = [
    "Content",
    "CorpusmillError",
    "Document",
    "DocumentError",
    "Service",
    "Skip",
    "UnavailableError",
    "UsageError",
    "aggregator",
    "analyzer",
    "converter",
    "enricher",
]

# Loaded on first use, so that `corpusmill.tex` and a service's process import only what they need.
_EXPORTS = {
    "decorators": ("aggregator", "analyzer", "converter", "enricher"),
    "document": ("Document",),
    "enrichers.findings": ("Suggestion",),
    "errors": ("CorpusmillError", "DocumentError", "Skip", "UnavailableError", "UsageError"),
    "model": ("Content",),
    "service": ("Service",),
}


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"corpusmill.{module}"), name)
    raise AttributeError(f"module 'corpusmill' has no attribute {name!r}")
