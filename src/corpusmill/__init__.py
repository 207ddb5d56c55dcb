"""Run converters, analysers, aggregators and enrichers over large document corpora."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corpusmill.api.comparing import diff as diff
    from corpusmill.api.corpora import list_corpora as list_corpora
    from corpusmill.api.corpora import remove_corpus as remove_corpus
    from corpusmill.api.outputs import show as show
    from corpusmill.api.reports import report as report
    from corpusmill.api.resources import open_resource as open_resource
    from corpusmill.api.running import cancel as cancel
    from corpusmill.api.running import import_source as import_source
    from corpusmill.api.running import rerun as rerun
    from corpusmill.api.running import run as run
    from corpusmill.api.services import add_services as add_services
    from corpusmill.api.services import disable_service as disable_service
    from corpusmill.api.services import enable_service as enable_service
    from corpusmill.api.services import list_services as list_services
    from corpusmill.api.trials import trial as trial
    from corpusmill.api.trying import try_service as try_service
    from corpusmill.api.upkeep import check as check
    from corpusmill.api.upkeep import gc as gc
    from corpusmill.api.upkeep import purge as purge
    from corpusmill.api.upkeep import rollback as rollback
    from corpusmill.decorators import aggregator as aggregator
    from corpusmill.decorators import analyzer as analyzer
    from corpusmill.decorators import converter as converter
    from corpusmill.decorators import enricher as enricher
    from corpusmill.document import Document as Document
    from corpusmill.enrichers.findings import Label as Label
    from corpusmill.enrichers.findings import Suggestion as Suggestion
    from corpusmill.enrichers.findings import Tag as Tag
    from corpusmill.errors import CorpusmillError as CorpusmillError
    from corpusmill.errors import DocumentError as DocumentError
    from corpusmill.errors import Skip as Skip
    from corpusmill.errors import UnavailableError as UnavailableError
    from corpusmill.errors import UsageError as UsageError
    from corpusmill.model import Content as Content
    from corpusmill.sources.model import Filters as Filters

__version__ = "0.1.0"

# Loaded on first use, so that `corpusmill.tex` and a service's process import only what they need.
_EXPORTS = {
    "api.comparing": ("diff",),
    "api.trials": ("trial",),
    "api.upkeep": ("check", "gc", "purge", "rollback"),
    "api.corpora": ("list_corpora", "remove_corpus"),
    "api.outputs": ("show",),
    "api.reports": ("report",),
    "api.resources": ("open_resource",),
    "api.running": ("cancel", "import_source", "rerun", "run"),
    "api.services": ("add_services", "disable_service", "enable_service", "list_services"),
    "api.trying": ("try_service",),
    "decorators": ("aggregator", "analyzer", "converter", "enricher"),
    "document": ("Document",),
    "enrichers.findings": ("Label", "Suggestion", "Tag"),
    "errors": ("CorpusmillError", "DocumentError", "Skip", "UnavailableError", "UsageError"),
    "model": ("Content",),
    "sources.model": ("Filters",),
}


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"corpusmill.{module}"), name)
    raise AttributeError(f"module 'corpusmill' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(name for names in _EXPORTS.values() for name in names)
