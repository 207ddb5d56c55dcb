"""CorTeX's jobs over HTTP POST."""

import msgspec

from corpusmill.document import Document
from corpusmill.errors import UsageError
from corpusmill.providers.base import Provider, Terms
from corpusmill.providers.calling import Client, Limits, check_address, with_secrets
from corpusmill.providers.configuration import as_list, read_settings
from corpusmill.providers.cortex import Entries, Wire
from corpusmill.providers.replicas import Replicas
from corpusmill.service import Service


class Endpoint(Limits, frozen=True, kw_only=True):
    url: str | list[str]
    """Several addresses are replicas of one service."""
    headers: dict[str, str] = msgspec.field(default_factory=dict)

    def check(self, service: Service) -> None:
        if not self.url:
            raise UsageError(f"The provider of {service.name} needs a url.")
        for url in as_list(self.url):
            check_address(service, url, self.headers)

    def replicas(self) -> Replicas:
        return Replicas([with_secrets(url) for url in as_list(self.url)])

    def headers_with_secrets(self) -> dict[str, str]:
        return {name: with_secrets(value) for name, value in self.headers.items()}


class HttpSettings(Endpoint, frozen=True, kw_only=True):
    entries: Entries = "simple"


class HttpProvider(Provider):
    def __init__(self, service: Service, terms: Terms) -> None:
        super().__init__(service, terms)
        settings = read_settings(service, HttpSettings)
        self.concurrency = settings.threads(terms)
        self._wire = Wire(service, terms, settings.entries)
        self._headers = {"Content-Type": self._wire.media_type} | settings.headers_with_secrets()
        self._replicas = settings.replicas()
        self._client = Client(settings, terms, lambda: self.heartbeat())

    @classmethod
    def check(cls, service: Service) -> None:
        read_settings(service, HttpSettings).check(service)

    @classmethod
    def identity(cls, service: Service) -> object:
        return read_settings(service, HttpSettings).entries

    @classmethod
    def max_slots(cls, service: Service) -> int:
        return read_settings(service, HttpSettings).concurrency

    def call(self, doc: Document) -> object:
        job = self._wire.job(doc)
        response = self._replicas.call(
            lambda url: self._client.request("POST", url, job, self._headers, doc=doc)
        )
        return self._wire.output(doc, response.data)

    def close(self) -> None:
        self._client.close()


PROVIDER = HttpProvider
