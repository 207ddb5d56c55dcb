"""Check the set-up: the settings, the back ends, and which extras and programs are installed."""

import pkgutil
import shutil
from collections import defaultdict
from collections.abc import Iterator
from importlib import import_module, metadata, util
from typing import NamedTuple

from packaging.requirements import Requirement

import corpusmill
from corpusmill.api.health import Check, attempt, check_health
from corpusmill.errors import UnavailableError, missing_extra
from corpusmill.flows.prefect_server import quieten_prefect
from corpusmill.formats import programs
from corpusmill.registry import Registry
from corpusmill.settings import FILE_NAME, Section, home, private_folder
from corpusmill.store.credentials import storage_for

_LEAST_FREE_BYTES = 100_000_000


class Diagnosis(NamedTuple):
    checks: list[Check]
    """Runs need all of these."""
    optional: list[Check]
    """Extras and programs. Only some features need them."""


def diagnose() -> Diagnosis:
    checks = [attempt("home", _home), attempt("settings", _settings), attempt("services", _services)]
    if all(check.ok for check in checks):
        checks += check_health()
    return Diagnosis(checks, [*_extras(), *_programs()])


def _home() -> str:
    try:
        free = shutil.disk_usage(private_folder()).free
    except OSError as error:
        raise UnavailableError(f"{home()} cannot be used: {error.strerror}. Set CORPUSMILL_HOME.") from None
    if free < _LEAST_FREE_BYTES:
        raise UnavailableError(f"The disk of {home()} is full: {free / 1e6:,.0f} MB are free.")
    return f"{home()}; {free / 1e9:,.1f} GB free"


def _sections() -> list[type[Section]]:
    """Each part of the program declares its own, so the modules that do are imported."""
    quieten_prefect()
    for module in pkgutil.walk_packages(corpusmill.__path__, "corpusmill."):
        spec = util.find_spec(module.name)
        if spec and spec.origin and "(Section" in spec.loader.get_source(module.name):  # type: ignore[union-attr]
            import_module(module.name)
    found = [Section]
    for kind in found:
        found += kind.__subclasses__()
    return [kind for kind in found if hasattr(kind, "section")]


def _settings() -> str:
    for kind in _sections():
        kind.load()
    storage_for("")
    path = home() / FILE_NAME
    return str(path) if path.is_file() else f"there is no {path}"


def _services() -> str:
    return f"{len(Registry().services)} are registered"


def _extras() -> Iterator[Check]:
    package = metadata.distribution("corpusmill")
    needs = defaultdict(list)
    for requirement in map(Requirement, package.requires or ()):
        for extra in package.metadata.get_all("Provides-Extra", []):
            if extra != "test" and requirement.marker and requirement.marker.evaluate({"extra": extra}):
                needs[extra].append(requirement.name)
    for extra, names in sorted(needs.items()):
        lacking = [name for name in names if not any(metadata.distributions(name=name))]
        detail = str(missing_extra("A feature that uses " + " or ".join(names), extra))
        yield Check(f"extra {extra}", not lacking, detail if lacking else ", ".join(names))


def _programs() -> Iterator[Check]:
    for program in (programs.LATEXML, programs.PANDOC):
        yield attempt(f"program {program.name}", program.path)
    engine = shutil.which("docker") or shutil.which("podman")
    hint = "Services in containers need Docker or Podman, here or on the machine in containers.engine."
    yield Check("program docker or podman", bool(engine), engine or hint)
