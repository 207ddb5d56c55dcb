"""A container engine that speaks Docker's API, and the containers that corpusmill has on it."""

import os
import socket
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, NamedTuple

import docker
import psutil
from docker.errors import APIError, DockerException, NotFound
from docker.utils import kwargs_from_env, parse_repository_tag

from corpusmill.errors import UnavailableError
from corpusmill.model import digest_of
from corpusmill.settings import Section, home

STOP_SECONDS = 10
_HOME, _SERVICE, _SETUP, _OWNER = (f"corpusmill.{name}" for name in ("home", "service", "setup", "owner"))


class ContainerSection(Section, frozen=True):
    section: ClassVar[str] = "containers"

    engine: str = ""
    """Such as `unix:///run/podman/podman.sock`. By default `DOCKER_HOST`, or Docker's own socket."""
    address: str = "127.0.0.1"
    """The engine's address on which ports are published, and at which workers reach them."""


class Container(NamedTuple):
    id: str
    service: str
    image: str
    running: bool
    owner: str
    """The process whose run it serves; empty for one that is kept warm."""
    setup: str

    @property
    def state(self) -> str:
        return "ended" if not self.running else "in a run" if self.owner else "warm"


class Engine:
    def __init__(self, api: Any, address: str) -> None:
        self._api, self.address = api, address
        self._home = f"{digest_of(socket.gethostname(), str(home())):x}"

    def image_id(self, image: str, login: Mapping[str, str] | None) -> str:
        """An image is pulled only where the engine lacks it."""
        with suppress(NotFound):
            return str(self._api.inspect_image(image)["Id"])
        repository, tag = parse_repository_tag(image)
        try:
            for progress in self._api.pull(repository, tag, stream=True, decode=True, auth_config=login):
                if "error" in progress:
                    raise UnavailableError(f"The image {image} cannot be pulled: {progress['error']}")
        except APIError as error:
            raise UnavailableError(f"The image {image} cannot be pulled: {error.explanation}") from error
        return str(self._api.inspect_image(image)["Id"])

    def containers(self) -> list[Container]:
        """Those that were started from this home folder."""
        return [
            Container(
                found["Id"],
                found["Labels"][_SERVICE],
                found["Image"],
                found["State"] == "running",
                found["Labels"].get(_OWNER, ""),
                found["Labels"][_SETUP],
            )
            for found in self._api.containers(all=True, filters={"label": f"{_HOME}={self._home}"})
        ]

    def create(
        self,
        image: str,
        *,
        service: str,
        setup: str,
        warm: bool,
        port: int,
        command: list[str],
        environment: Mapping[str, str],
        gpus: list[dict[str, Any]],
    ) -> str:
        labels = {
            _HOME: self._home,
            _SERVICE: service,
            _SETUP: setup,
            _OWNER: "" if warm else _owner(os.getpid()),
        }
        host = self._api.create_host_config(
            port_bindings={port: (self.address,)}, device_requests=gpus or None
        )
        created = self._api.create_container(
            image,
            command or None,
            ports=[port],
            environment=dict(environment),
            labels=labels,
            host_config=host,
        )
        return str(created["Id"])

    def start(self, id: str) -> None:
        self._api.start(id)

    def url(self, id: str, port: int) -> str | None:
        """Where the container's port is published; None once the container has ended."""
        facts = self._api.inspect_container(id)
        published = (facts["NetworkSettings"].get("Ports") or {}).get(f"{port}/tcp")
        if not facts["State"]["Running"] or not published:
            return None
        host = f"[{self.address}]" if ":" in self.address else self.address
        return f"http://{host}:{published[0]['HostPort']}"

    def last_words(self, id: str) -> str:
        return str(self._api.logs(id, tail=20).decode(errors="replace")[-1500:].strip())

    def remove(self, id: str) -> None:
        with suppress(NotFound):
            self._api.stop(id, timeout=STOP_SECONDS)
            self._api.remove_container(id, v=True, force=True)

    def remove_orphans(self) -> None:
        """A run that was killed could not remove its containers."""
        for container in self.containers():
            if container.owner and container.owner != _owner(int(container.owner.partition("@")[0])):
                self.remove(container.id)


def _owner(pid: int) -> str:
    """Tells a process from a later one with the same number, whatever has happened to the clock."""
    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return ""
        return f"{pid}@{process.create_time() - psutil.boot_time():.0f}"
    except psutil.Error:
        return ""


@contextmanager
def connect() -> Iterator[Engine]:
    settings = ContainerSection.load()
    try:
        where = {"base_url": settings.engine} if settings.engine else kwargs_from_env()
        api = docker.APIClient(version="auto", **where)
    except DockerException as error:
        raise UnavailableError(
            f"No container engine can be reached ({error}). Start Docker or `podman system service`, and "
            "name its socket in DOCKER_HOST or as `engine` under [containers]."
        ) from error
    with api:
        yield Engine(api, settings.address)


@contextmanager
def engine_errors() -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError) as error:
        cause = error.explanation if isinstance(error, APIError) else error
        raise UnavailableError(f"The container engine failed: {cause}") from error


def list_containers() -> list[Container]:
    with connect() as engine, engine_errors():
        return engine.containers()


def stop_containers(services: Collection[str] | None = None) -> list[Container]:
    """Remove the containers that are kept warm, for these services or for all. Returns them."""
    with connect() as engine, engine_errors():
        engine.remove_orphans()
        warm = [c for c in engine.containers() if not c.owner and (services is None or c.service in services)]
        for container in warm:
            engine.remove(container.id)
        return warm
