"""The ledger's tables, one module per feature."""

import pkgutil
from importlib import import_module

from sqlalchemy import MetaData

from corpusmill.ledger.schema.base import metadata


def whole() -> MetaData:
    """Every feature's tables."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return metadata
