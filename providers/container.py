"""An image that is started for a run, and then used as a DUUI component or an HTTP service."""

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import Annotated, Any, Literal

import msgspec

from corpusmill.errors import DocumentError, UnavailableError, UsageError
from corpusmill.model import digest_of
from corpusmill.providers import provider_class
from corpusmill.providers.base import Provider, Terms
from corpusmill.providers.calling import check_secrets, with_secrets
from corpusmill.providers.configuration import read_settings
from corpusmill.providers.duui import LAYER_PATH
from corpusmill.providers.engine import Engine, connect, engine_errors
from corpusmill.providers.transport import Dropped, NotConnected, Transport
from corpusmill.service import Service
from corpusmill.supervision.environment import redactor

_POLL_SECONDS = 0.1
_PROBE_SECONDS = 10.0
_PROBE_BYTES = 100_000_000


class ContainerSettings(msgspec.Struct, frozen=True, kw_only=True):
    """Further settings are those of the `protocol`'s provider."""

    image: Annotated[str, msgspec.Meta(min_length=1)]
    protocol: Literal["duui", "http"] = "duui"
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)] = 9714
    path: Annotated[str, msgspec.Meta(pattern="^(/|$)")] = ""
    replicas: Annotated[int, msgspec.Meta(ge=1, le=256)] = 1
    gpus: bool | int | Literal["all"] | list[str | int] = False
    """All of them, so many, or those with these ids."""
    command: list[str] = []
    environment: dict[str, str | int | float] = {}
    username: str = ""
    password: str = ""
    keep_warm: bool = False
    startup: Annotated[float, msgspec.Meta(gt=0)] = 300.0
    """Seconds that a container may take to become ready."""

    def login(self) -> Mapping[str, str] | None:
        """Without one, the engine's client uses what `docker login` stored."""
        if not self.username:
            return None
        return {"username": with_secrets(self.username), "password": with_secrets(self.password)}

    def device_requests(self) -> list[dict[str, Any]]:
        if not self.gpus:
            return []
        if isinstance(self.gpus, list):
            return [{"DeviceIDs": list(map(str, self.gpus)), "Capabilities": [["gpu"]]}]
        return [
            {"Count": -1 if self.gpus is True or self.gpus == "all" else self.gpus, "Capabilities": [["gpu"]]}
        ]


def _inner(service: Service, urls: list[str] | None = None) -> Service:
    """The signature of the service inside the containers."""
    settings = read_settings(service, ContainerSettings)
    own = {"type", *ContainerSettings.__struct_fields__}
    provider = {"concurrency": min(4 * settings.replicas, 1024)}
    provider |= {key: value for key, value in service.provider.items() if key not in own}
    addresses = [url + settings.path for url in urls or ["http://container"]]
    return msgspec.structs.replace(
        service, provider={**provider, "type": settings.protocol, "url": addresses}
    )


class ContainerProvider(Provider):
    """Never runs on a worker: `prepared` hands out the signature of the service inside."""

    def __init__(self, service: Service, terms: Terms) -> None:
        raise UnavailableError(f"The containers of {service.name} have not been started.")

    @classmethod
    def check(cls, service: Service) -> None:
        settings = read_settings(service, ContainerSettings)
        if "url" in service.provider:
            raise UsageError(f"The containers of {service.name} get their own addresses: leave out `url`.")
        login = {"username": settings.username, "password": settings.password} if settings.password else {}
        check_secrets(service, {name: str(value) for name, value in (settings.environment | login).items()})
        provider_class(inner := _inner(service)).check(inner)

    @classmethod
    def identity(cls, service: Service) -> object:
        settings = read_settings(service, ContainerSettings)
        with connect() as engine, engine_errors():
            image = engine.image_id(settings.image, settings.login())
        inside = provider_class(inner := _inner(service)).identity(inner)
        return image, settings.protocol, settings.path, settings.command, settings.environment, inside

    @classmethod
    def max_slots(cls, service: Service) -> int | None:
        return provider_class(inner := _inner(service)).max_slots(inner)

    @classmethod
    @contextmanager
    def prepared(cls, service: Service) -> Iterator[Service]:
        settings = read_settings(service, ContainerSettings)
        with connect() as engine, ExitStack() as removal:
            with engine_errors():
                ids = _start(engine, service, settings, removal)
                deadline = time.monotonic() + settings.startup
                urls = [_ready_url(engine, id, service, settings, deadline) for id in ids]
            if settings.keep_warm:
                removal.pop_all()
            yield _inner(service, urls)


def _start(engine: Engine, service: Service, settings: ContainerSettings, removal: ExitStack) -> list[str]:
    """The ids of the replicas. Those that were not warm already are entered for removal."""
    engine.remove_orphans()
    image = engine.image_id(settings.image, settings.login())
    environment = {name: with_secrets(str(value)) for name, value in settings.environment.items()}
    setup = f"{digest_of(image, settings.port, settings.command, environment, settings.gpus):x}"
    ids: list[str] = []
    for container in engine.containers():
        if container.service == service.name and not container.owner:
            if (
                settings.keep_warm
                and container.running
                and container.setup == setup
                and len(ids) < settings.replicas
            ):
                ids.append(container.id)
            else:
                engine.remove(container.id)
    while len(ids) < settings.replicas:
        id = engine.create(
            image,
            service=service.name,
            setup=setup,
            warm=settings.keep_warm,
            port=settings.port,
            command=settings.command,
            environment=environment,
            gpus=settings.device_requests(),
        )
        removal.callback(engine_errors()(engine.remove), id)
        engine.start(id)
        ids.append(id)
    return ids


def _ready_url(
    engine: Engine, id: str, service: Service, settings: ContainerSettings, deadline: float
) -> str:
    path = settings.path.rstrip("/") + LAYER_PATH if settings.protocol == "duui" else settings.path
    while (url := engine.url(id, settings.port)) and time.monotonic() < deadline:
        if _answers(url + path):
            return url
        time.sleep(_POLL_SECONDS)
    cause = f"did not answer on port {settings.port} within {settings.startup:g} seconds" if url else "ended"
    said = (redactor(service.secrets) or str)(engine.last_words(id))
    raise UnavailableError(f"A container of {service.name} {cause}. Its last output: {said or '(none)'}")


def _answers(url: str) -> bool:
    """The engine accepts connections before the program inside does, so only a reply counts."""
    try:
        with closing(Transport(_PROBE_SECONDS, _PROBE_SECONDS, _PROBE_BYTES)) as transport:
            return transport.request("GET", url).status not in (502, 503)
    except (Dropped, NotConnected, DocumentError):
        return False


PROVIDER = ContainerProvider
