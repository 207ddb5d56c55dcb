"""Pipelines: saved sets of services with their options."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, insert, select

from corpusmill.api.permissions import OWNER, User, check_options
from corpusmill.errors import NotFoundError, UsageError
from corpusmill.ledger.database import open_ledger
from corpusmill.ledger.schema.jobs import pipelines
from corpusmill.providers import provider_class
from corpusmill.registry import Registry
from corpusmill.service import Service

_NAME = re.compile(r"\w([\w .+-]{0,98}\w)?")

Options = dict[str, dict[str, Any]]
"""By service."""


@dataclass(frozen=True)
class Pipeline:
    name: str
    description: str
    services: Options
    """Each service's options. Prerequisites run too, whether they are named or not."""
    author: str
    updated: float


def list_pipelines() -> list[Pipeline]:
    with open_ledger().reading() as connection:
        return [Pipeline(*row) for row in connection.execute(select(pipelines).order_by(pipelines.c.name))]


def _find(name: str) -> Pipeline | None:
    return next((pipeline for pipeline in list_pipelines() if pipeline.name == name), None)


def get_pipeline(name: str) -> Pipeline:
    if pipeline := _find(name):
        return pipeline
    raise NotFoundError(f"No pipeline is named {name!r}. `corpusmill pipeline list` lists them.")


def checked_options(user: User, given: Mapping[str, Mapping[str, Any]], approved: Options) -> Options:
    """Under the services' plain names. An option that is in `approved` already needs no admin again."""
    registry, checked = Registry(), {}
    for name, options in given.items():
        service = registry.find(name)
        before = approved.get(service.name, {})
        check_options(
            user, service, {key: value for key, value in options.items() if before.get(key) != value}
        )
        checked[service.name] = dict(options)
    return checked


def save_pipeline(
    name: str, services: Mapping[str, Mapping[str, Any]], description: str = "", user: User = OWNER
) -> Pipeline:
    """Add it, or replace the one with this name."""
    user.require("developer", "save a pipeline")
    if not _NAME.fullmatch(name):
        raise UsageError(f"{name!r} cannot name a pipeline. Use up to 100 letters, digits, spaces and ._+-")
    if not services:
        raise UsageError("A pipeline needs at least one service.")
    before = _find(name)
    options = checked_options(user, services, before.services if before else {})
    pipeline = Pipeline(name, description, options, user.name, time.time())
    with open_ledger().writing() as connection:
        connection.execute(delete(pipelines).where(pipelines.c.name == name))
        connection.execute(insert(pipelines).values(vars(pipeline)))
    return pipeline


def remove_pipeline(name: str) -> None:
    get_pipeline(name)
    with open_ledger().writing() as connection:
        connection.execute(delete(pipelines).where(pipelines.c.name == name))


def _kept_warm(name: str) -> list[Service]:
    services = Registry().with_prerequisites(get_pipeline(name).services).values()
    return [s for s in services if s.provider["type"] == "container" and s.provider.get("keep_warm")]


def start_pipeline(name: str) -> list[str]:
    """Start the containers of its services that have `keep_warm`, ahead of a run. Returns those services."""
    services = _kept_warm(name)
    for service in services:
        with provider_class(service).prepared(service):
            pass
    return [service.name for service in services]


def stop_pipeline(name: str) -> list[str]:
    """Remove those containers again. Returns the services that had any."""
    if not (names := [service.name for service in _kept_warm(name)]):
        return []
    from corpusmill.providers.engine import stop_containers

    return sorted({container.service for container in stop_containers(names)})
