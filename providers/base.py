"""What every provider is: something that turns documents into replies, inside a supervised process."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from time import perf_counter
from typing import Any, NamedTuple

import msgspec

from corpusmill.document import Document
from corpusmill.enrichers.budget import Allowance
from corpusmill.service import Service


class Terms(msgspec.Struct, frozen=True, kw_only=True):
    """The conditions that the flow sets for one service in one run."""

    timeout: float = 600.0
    """Seconds per document. A provider that waits on others should give up by itself after this."""
    memory: int = 2 * 1024**3
    slots: int = 1
    """How many processes may be calling the service at once. Each takes this share of a rate limit."""
    identifiers: Mapping[str, str] = {}
    """CorTeX's identifier of each prerequisite, by name."""
    withheld: tuple[str, ...] = ()
    """The secrets that other services declare."""
    allowance: Allowance | None = None
    """An enricher's or paid service's budget and cache."""


class Reply(NamedTuple):
    index: int  # type: ignore[assignment]
    """The document's place in the batch."""
    value: object
    """The output, or the exception that stood in its way."""
    seconds: float


class Provider:
    """Subclasses define `call`, or `run` where they keep many documents in flight by themselves.

    Raise `DocumentError` for what is a document's fault, and `UnavailableError` for what is not.
    Messages go to the document's log. Outputs are what a Python service of the same kind returns.
    """

    concurrency = 1
    """How many threads run `call`."""
    batch_size = 1
    """How many documents `run` works on at once, when it is overridden."""

    def __init__(self, service: Service, terms: Terms) -> None:
        self.service, self.terms = service, terms
        self.heartbeat: Callable[[], None] = lambda: None
        """Restarts the supervisor's clock, while waiting for something that is no document's fault."""

    @classmethod
    def check(cls, service: Service) -> None:
        """Raise `UsageError` for settings that cannot work. Runs at registration; calls nothing."""

    @classmethod
    def identity(cls, service: Service) -> object:
        """Plain values for the code that decides the output. No address, credential or concurrency."""
        return None

    @classmethod
    def max_slots(cls, service: Service) -> int | None:
        """How many processes may call the service at once, where that is limited."""
        return None

    @classmethod
    @contextmanager
    def prepared(cls, service: Service) -> Iterator[Service]:
        """Start what a run needs, once, beside the flow. Yields the signature that workers get."""
        yield service

    def call(self, doc: Document) -> Any:
        raise NotImplementedError

    def run(self, docs: Sequence[Document]) -> Iterator[Reply]:
        """One reply for each document, in any order."""
        if self.concurrency == 1:
            for index, doc in enumerate(docs):
                yield self._attempt(index, doc)
            return
        waiting = deque(enumerate(docs))
        replies: SimpleQueue[Reply] = SimpleQueue()

        def work() -> None:
            with suppress(IndexError):
                while True:
                    replies.put(self._attempt(*waiting.popleft()))

        with ThreadPoolExecutor(self.concurrency) as pool:
            for _ in range(min(self.concurrency, len(docs))):
                pool.submit(work)
            try:
                yield from (replies.get() for _ in docs)
            finally:
                waiting.clear()

    def close(self) -> None:
        """Release connections and processes."""

    def _attempt(self, index: int, doc: Document) -> Reply:
        start = perf_counter()
        try:
            value = self.call(doc)
        except BaseException as error:  # Even `sys.exit` in a service ends only that document.
            value = error
        return Reply(index, value, perf_counter() - start)
