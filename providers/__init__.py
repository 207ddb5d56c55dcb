"""One module per way to reach a service, named by the signature's `provider.type`.

Each module defines `PROVIDER`, a subclass of `base.Provider`, and is imported on first use.
"""

import pkgutil
from importlib import import_module

from corpusmill.errors import UsageError
from corpusmill.providers.base import Provider
from corpusmill.service import Service


def provider_class(service: Service) -> type[Provider]:
    name = str(service.provider.get("type", "")).lower()
    modules = sorted(module.name for module in pkgutil.iter_modules(__path__))
    if name in modules and (found := _provider_in(name)):
        return found
    known = ", ".join(module for module in modules if _provider_in(module))
    raise UsageError(f"{service.name} has the provider type {name!r}. The types are: {known}.")


def _provider_in(module: str) -> type[Provider] | None:
    return getattr(import_module(f"{__name__}.{module}"), "PROVIDER", None)
