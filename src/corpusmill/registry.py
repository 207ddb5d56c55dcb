"""The known services: built in, installed as entry points, and registered in the home folder."""

import pkgutil
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from graphlib import CycleError, TopologicalSorter
from importlib import import_module, metadata
from pathlib import Path
from types import ModuleType
from urllib.parse import quote

import msgspec

from corpusmill import services as built_in_package
from corpusmill.decorators import definitions_in
from corpusmill.errors import DocumentError, NotFoundError, UsageError
from corpusmill.model import IMPORT
from corpusmill.providers import provider_class, python
from corpusmill.service import Service, identifier
from corpusmill.settings import home, private_folder, write_atomically

ENTRY_POINTS = "corpusmill.services"
_NAME = re.compile(r"\w[\w .+-]{0,99}")
_LOAD_SECONDS = 300


class Registration(msgspec.Struct):
    service: Service
    origin: str
    """The file that it was read from."""


def _services_in(module: ModuleType) -> list[Service]:
    values = [item for value in vars(module).values() for item in (value if type(value) is list else [value])]
    signatures = [value for value in values if isinstance(value, Service)]
    return [definition.service for definition in definitions_in(module)] + signatures


@cache
def installed() -> dict[str, Service]:
    names = [
        f"corpusmill.services.{module.name}" for module in pkgutil.iter_modules(built_in_package.__path__)
    ]
    names += [point.module for point in metadata.entry_points(group=ENTRY_POINTS)]
    return {service.name: service for name in names for service in _services_in(import_module(name))}


def _path_of(name: str) -> Path:
    return home() / "services" / f"{quote(name, safe='')}.json"


class Registry:
    """A registered service takes the place of a built-in one of the same name."""

    def __init__(self) -> None:
        stored = sorted((home() / "services").glob("*.json"))
        found = (msgspec.json.decode(path.read_bytes(), type=Registration) for path in stored)
        self.registered = {registration.service.name: registration for registration in found}

    @property
    def services(self) -> dict[str, Service]:
        return installed() | {name: registration.service for name, registration in self.registered.items()}

    def find(self, name: str) -> Service:
        """By name or CorTeX identifier, as it was registered."""
        return _find(self.services, name)

    def get(self, name: str) -> Service:
        """Like `find`, but as its Python file now has it."""
        service = self.find(name)
        if "file" in service.provider and service.provider["type"] == "python" and python.is_edited(service):
            origin = Path(service.provider["file"])
            fresh = self.read(origin)
            if service.name not in {other.name for other in fresh}:
                raise UsageError(
                    f"{origin} no longer defines {service.name}. Put it back, or run "
                    f"`corpusmill service remove {service.name}`."
                )
            self.add([other for other in fresh if self._origin_of(other.name) in (None, origin)], origin)
        return self.services[service.name]

    def _origin_of(self, name: str) -> Path | None:
        return Path(self.registered[name].origin) if name in self.registered else None

    def with_prerequisites(self, names: Iterable[str]) -> dict[str, Service]:
        """Those services and all that they need, prerequisites first."""
        found: dict[str, Service] = {}
        wanted = list(names)
        while wanted:
            if (name := wanted.pop(0)) != IMPORT and name not in found:
                service = self.get(name)
                found[service.name] = service
                wanted += service.prerequisites
        return {name: found[name] for name in _ordered(found) if name != IMPORT}

    def read(self, file: Path) -> list[Service]:
        """The services in a Python file or a signature."""
        if not file.is_file():
            raise UsageError(f"There is no file {file}.")
        if file.suffix.lower() != ".py":
            from corpusmill.signatures import read_signature

            return read_signature(file, self.services)
        from corpusmill.supervision.crew import Crew

        try:
            with Crew(show_output=True) as crew:
                found: list[Service] = crew.call(
                    f"{python.__name__}:describe_file", file, timeout=_LOAD_SECONDS
                )
        except DocumentError as fault:
            raise UsageError(f"{file} could not be loaded: {fault}") from None
        if not found:
            raise UsageError(
                f"{file} has no function marked @converter, @analyzer, @aggregator or @enricher."
            )
        return found

    def checked(self, new: Iterable[Service]) -> dict[str, Service]:
        """The services with their prerequisites' plain names, unless one could not be registered."""
        added = {service.name: service for service in new}
        known = self.services | added
        added = {name: _with_plain_names(service, known) for name, service in added.items()}
        known |= added
        for service in known.values():
            if service.name in added:
                _check(service, known)
            elif service.input in added:
                _check_input(service, known)
        _ordered(known)
        return added

    def add(self, new: Iterable[Service], origin: Path | str) -> list[Service]:
        """Check the services and store them: all, or none."""
        added = self.checked(new)
        private_folder("services")
        for name, service in added.items():
            self.registered[name] = Registration(service, str(origin))
            write_atomically(_path_of(name), msgspec.json.encode(self.registered[name]))
        return list(added.values())

    def remove(self, name: str) -> None:
        name = self.find(name).name
        if name not in self.registered:
            raise UsageError(
                f"{name} is built in. `corpusmill service disable` switches it off for a corpus."
            )
        dependents = [other.name for other in self.services.values() if name in other.prerequisites]
        if dependents and name not in installed():
            raise UsageError(f"{name} is a prerequisite of {', '.join(dependents)}. Remove those first.")
        _path_of(name).unlink()
        del self.registered[name]


def _find(known: Mapping[str, Service], name: str) -> Service:
    if name in known:
        return known[name]
    for service in known.values():
        if identifier(name) in (service.id, identifier(service.name)):
            return service
    alike = " or ".join(get_close_matches(name, known))
    hint = f" Did you mean {alike}?" if alike else ""
    raise NotFoundError(
        f"No service is named {name!r}.{hint} `corpusmill service list` lists them, and "
        "`corpusmill service add FILE` registers your own."
    )


def _with_plain_names(service: Service, known: Mapping[str, Service]) -> Service:
    def plain(name: str) -> str:
        try:
            return IMPORT if name.lower() in (IMPORT, "import_v0_1") else _find(known, name).name
        except NotFoundError as error:
            raise UsageError(f"{service.name} has an unknown prerequisite. {error}") from None

    requires = dict.fromkeys(map(plain, service.requires))
    requires.pop(plain(service.input), None)
    return msgspec.structs.replace(service, input=plain(service.input), requires=tuple(requires))


def _ordered(known: Mapping[str, Service]) -> list[str]:
    try:
        return list(TopologicalSorter({name: s.prerequisites for name, s in known.items()}).static_order())
    except CycleError as error:
        raise UsageError(f"These services form a cycle: {' -> '.join(error.args[1])}.") from None


def _check(service: Service, known: Mapping[str, Service]) -> None:
    if not _NAME.fullmatch(service.name) or service.name.lower() in (IMPORT, "init"):
        raise UsageError(
            f"{service.name!r} cannot name a service. Use up to 100 letters, digits, spaces and ._+-; "
            "import and init are taken."
        )
    for other in known.values():
        if other.name != service.name and identifier(other.name) == identifier(service.name):
            raise UsageError(f"{service.name!r} is too like the name of the service {other.name!r}.")
    _check_input(service, known)
    if service.xpath:
        if service.kind not in ("analyzer", "aggregator"):
            raise UsageError(
                f"{service.name} is a {service.kind}; only analysers and aggregators take XPath."
            )
        from corpusmill import fragments

        fragments.check(service.xpath)
    provider_class(service).check(service)


def _check_input(service: Service, known: Mapping[str, Service]) -> None:
    if service.input == IMPORT:
        return
    source = known[service.input]
    if source.kind == "aggregator":
        raise UsageError(
            f"{service.name} has the aggregator {source.name} as its input. "
            "Name a converter as the input, and the aggregator under `requires`."
        )
    if source.output and not service.takes(source.output):
        raise UsageError(
            f"{service.name} takes {', '.join(service.accepts)}, but its input {source.name} "
            f"produces {source.output}."
        )
