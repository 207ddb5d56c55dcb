"""Reach a Dask scheduler. This needs no Prefect."""

import logging
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import distributed

from corpusmill.errors import UnavailableError, UsageError
from corpusmill.flows.cluster_settings import ClusterSettings

GONE = "Dask's scheduler went away. Finished work is kept; the same command goes on."
_LOOK_SECONDS = 5


def security_of(settings: ClusterSettings) -> Any:
    """Without the TLS settings this is None, and Dask's own configuration applies."""
    if not (settings.tls_ca_file or settings.tls_cert or settings.tls_key):
        return None
    ca, cert, key = (
        Path(name).expanduser()
        for name in (settings.tls_ca_file, settings.tls_cert, settings.tls_key or settings.tls_cert)
    )
    for setting, path in (("tls_ca_file", ca), ("tls_cert", cert), ("tls_key", key)):
        if not path.is_file():
            raise UsageError(f"For TLS, cluster.{setting} must name a file.")
    return distributed.Security(
        tls_ca_file=str(ca), tls_client_cert=str(cert), tls_client_key=str(key), require_encryption=True
    )


@contextmanager
def connecting(address: str) -> Iterator[None]:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        yield
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = f"{error} ({error.__cause__})" if error.__cause__ else str(error)
        raise UnavailableError(f"Dask's scheduler at {address} cannot be used: {cause}") from None


def workers_of(client: Any) -> dict[str, dict[str, Any]]:
    """By address."""
    return dict(client.sync(client.scheduler.identity, n_workers=-1, callback_timeout=60)["workers"])


def configured_workers() -> dict[str, dict[str, Any]]:
    settings = ClusterSettings.load()
    options = {"security": security_of(settings), "timeout": _LOOK_SECONDS, "set_as_default": False}
    with connecting(settings.scheduler), distributed.Client(settings.scheduler, **options) as client:
        return workers_of(client)


def cluster_class(settings: ClusterSettings) -> Any:
    try:
        return pkgutil.resolve_name(settings.kind)
    except (ImportError, AttributeError, ValueError) as error:
        raise UsageError(
            f"cluster.kind names {settings.kind}, which cannot be loaded: {error}. Is its package installed?"
        ) from None
