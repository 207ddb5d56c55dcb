"""Run converters, analysers, aggregators and enrichers over large document corpora."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, so that a service's process imports only what it needs. `__init__.pyi` has their types.
_EXPORTS = {
    "api.comparing": ("diff",),
    "api.corpora": ("list_corpora", "remove_corpus"),
    "api.datasets": ("add_dataset", "export_dataset", "list_datasets", "remove_dataset", "update_dataset"),
    "api.enriching": ("enrich",),
    "api.exports": ("export",),
    "api.ledgers": ("copy_ledger",),
    "api.outputs": ("show",),
    "api.properties": ("get_properties", "scan_properties", "set_property", "undo_model"),
    "api.reports": ("report",),
    "api.resources": ("open_resource",),
    "api.review": ("model_precision", "review_queue"),
    "api.running": ("cancel", "import_source", "rerun", "run"),
    "api.services": ("add_services", "disable_service", "enable_service", "list_services"),
    "api.streams": ("raise_event",),
    "api.timings": ("timing_frame", "timing_summary"),
    "api.trials": ("trial",),
    "api.trying": ("try_service",),
    "api.upkeep": ("check", "gc", "purge", "rollback"),
    "decorators": ("aggregator", "analyzer", "converter", "enricher"),
    "document": ("Document",),
    "enrichers.findings": ("Label", "Suggestion", "Tag"),
    "errors": ("CorpusmillError", "DocumentError", "Skip", "UnavailableError", "UsageError"),
    "model": ("Content",),
    "sources.model": ("Filters",),
    "streams.events": ("Event",),
}
__all__ = sorted(name for names in _EXPORTS.values() for name in names)


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"corpusmill.{module}"), name)
    raise AttributeError(f"module 'corpusmill' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
