"""The base of enrichers that call an API: every request is paced, paid for and cached by itself."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import msgspec

from corpusmill.document import Document
from corpusmill.enrichers.budget import Allowance, Budget, allowance_for
from corpusmill.enrichers.cache import Cache, key_of
from corpusmill.errors import CorpusmillError, DocumentError, UnavailableError, UsageError
from corpusmill.providers.base import Provider, Terms
from corpusmill.providers.calling import EXCERPT_LENGTH, Limits, Pacer, Retry, Unanswered
from corpusmill.service import Service
from corpusmill.settings import Section

Result = TypeVar("Result")

_SHORTEST_SECRET = 8
"""Shorter values, such as account numbers, also occur in replies by chance."""


def allowance_of(provider: Provider) -> Allowance:
    return provider.terms.allowance or allowance_for(provider.service)


def budget_of(provider: Provider) -> Budget | None:
    allowance = allowance_of(provider)
    return None if allowance.monthly_calls is None else Budget(provider.service.name, allowance)


class MeteredPacer(Pacer):
    """Takes a ticket for every attempt, and makes none once `halt` is set."""

    def __init__(self, limits: Limits, provider: Provider) -> None:
        super().__init__(limits, provider.terms, self._waiting)
        self.halt: UnavailableError | None = None
        self._provider = provider
        self._budget = budget_of(provider)

    def call(self, attempt: Callable[[], Result], doc: Document | None = None) -> Result:
        self._check_halt()
        return super().call(lambda: self._metered(attempt, doc), doc)

    def check(self) -> None:
        """Raise now what the next call would, before work is done for it."""
        self._check_halt()
        if self._budget:
            self._budget.check()

    def _metered(self, attempt: Callable[[], Result], doc: Document | None) -> Result:
        month = self._budget.take() if self._budget else ""
        if doc is not None:
            doc.count("requests")
        try:
            return attempt()
        except (Retry, UnavailableError) as failure:
            # A request that got no answer may have been carried out, and billed.
            error = failure.error if isinstance(failure, Retry) else failure
            if self._budget and not isinstance(error, Unanswered):
                self._budget.refund(month)
            raise

    def _waiting(self) -> None:
        self._provider.heartbeat()
        self._check_halt()

    def _check_halt(self) -> None:
        if self.halt:
            raise UnavailableError(*self.halt.args)


class RemoteEnricher(Provider):
    def __init__(self, service: Service, terms: Terms, limits: Limits) -> None:
        super().__init__(service, terms)
        self.concurrency = limits.threads(terms)
        self.pacer = MeteredPacer(limits, self)
        self._cache = Cache(service.name, allowance_of(self))
        values = (os.environ.get(name, "").strip() for name in service.secrets)
        self._secrets = [value.encode() for value in values if len(value) >= _SHORTEST_SECRET]

    def key(self, request: object) -> str:
        return key_of(self.service.version, request)

    def cached(self, doc: Document, request: object, fetch: Callable[[], Result]) -> Result:
        """The reply to a request. `fetch` must raise for any reply that is not a success."""
        return self._cache.through(doc, self.key(request), fetch)

    def parsed(self, body: bytes) -> Any:
        """A JSON reply, without any credential that it echoes."""
        for value in self._secrets:
            body = body.replace(value, b"***")
        try:
            return msgspec.json.decode(body)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise unexpected("is not JSON", body.decode(errors="replace")) from error


class AccountSettings(Section, frozen=True):
    """The section of the settings file for one vendor. Each of its services has these limits to itself."""

    concurrency: int = 16
    rate: float = 0.0
    retries: int = 2
    backoff: float = 3.0
    max_backoff: float = 36.0

    @property
    def limits(self) -> Limits:
        try:
            return msgspec.convert(self, Limits, from_attributes=True)
        except msgspec.ValidationError as error:
            raise UsageError(f"The settings in [{self.section}] are wrong: {error}.") from error


Settings = TypeVar("Settings", bound=AccountSettings)


class AccountEnricher(RemoteEnricher, Generic[Settings]):
    """A vendor's API. Its settings are read beside the flow, and travel to workers in the signature."""

    settings_class: type[Settings]

    def __init__(self, service: Service, terms: Terms) -> None:
        self.settings = msgspec.convert(service.provider["settings"], self.settings_class)
        super().__init__(service, terms, self.settings.limits)

    @classmethod
    @contextmanager
    def prepared(cls, service: Service) -> Iterator[Service]:
        settings = msgspec.to_builtins(cls.settings_class.load())
        yield msgspec.structs.replace(service, provider={**service.provider, "settings": settings})

    @classmethod
    def max_slots(cls, service: Service) -> int:
        return cls.settings_class.load().limits.concurrency


def unexpected(problem: str, reply: object) -> CorpusmillError:
    return DocumentError("reply", "unexpected", f"The reply {problem}: {str(reply)[:EXCERPT_LENGTH]}")
