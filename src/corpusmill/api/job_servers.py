"""The Gearman servers that the settings and the services name, and what each is doing."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import NamedTuple

from corpusmill.providers.configuration import read_settings
from corpusmill.providers.gearman import GearmanSettings
from corpusmill.providers.gearman_protocol import Address, Console, Function, GearmanSection
from corpusmill.registry import Registry
from corpusmill.settings import read_section


class JobServer(NamedTuple):
    address: str
    functions: list[Function]
    problem: str = ""


def job_servers() -> list[JobServer]:
    """The default address is asked only if a service would use it."""
    addresses = list(map(Address.parse, GearmanSection.load().addresses())) if read_section("gearman") else []
    for service in Registry().services.values():
        if service.provider["type"] == "gearman":
            addresses += read_settings(service, GearmanSettings).addresses()
    with ThreadPoolExecutor() as pool:
        return list(pool.map(_ask, dict.fromkeys(addresses)))


def _ask(address: Address) -> JobServer:
    try:
        with closing(Console(address)) as console:
            return JobServer(str(address), console.functions())
    except (OSError, ValueError) as error:
        return JobServer(str(address), [], f"It does not answer as Gearman does: {error}")
