"""What surrounds every enricher and paid service, whatever its provider: cache, breaker, budget, metrics."""

from collections.abc import Callable, Iterator, Sequence

from corpusmill.document import Document
from corpusmill.enrichers import findings
from corpusmill.enrichers.cache import Cache, content_key, key_of
from corpusmill.enrichers.media_types import is_recording
from corpusmill.enrichers.probes import probe_like
from corpusmill.errors import DocumentError, Skip, UnavailableError
from corpusmill.model import Content, Status
from corpusmill.providers.base import Provider, Reply
from corpusmill.providers.remote import RemoteEnricher, allowance_of, budget_of

_LOCAL = ("python", "command", "onnx")


def guarded(provider: Provider) -> Callable[[Sequence[Document]], Iterator[Reply]]:
    """A replacement for `provider.run`. An enricher's outputs come out of it checked and serialised."""
    return _Guard(provider).run


class _Breaker:
    """Tells an outage from bad documents: by failures in a row, in the order in which calls start.

    A failure is held back until a later success shows that the service is up. Retries make failures
    finish last, so the order in which calls end would take scattered bad documents for an outage.
    """

    def __init__(self, threshold: int) -> None:
        self._threshold = threshold
        self._streak = 0
        self.start()

    def start(self) -> None:
        self.held: dict[int, Reply] = {}
        self._worked: dict[int, bool | None] = {}
        self._next = 0
        self.any_worked = False
        if self.is_open:
            self._streak = 0

    @property
    def is_open(self) -> bool:
        return 0 < self._threshold <= self._streak

    def note(self, reply: Reply, doc: Document) -> Iterator[Reply]:
        """The replies that can be passed on, now that this one is known."""
        if self._threshold and _is_service_fault(reply.value):
            self._worked[reply.index], self.held[reply.index] = False, reply
        else:
            says_nothing = isinstance(reply.value, BaseException) or "cacheHit" in (doc.counts or ())
            self._worked[reply.index] = None if says_nothing else True
            yield reply
        while not self.is_open and self._next in self._worked:
            worked = self._worked.pop(self._next)
            if worked:
                self._streak, self.any_worked = 0, True
                yield from [self.held.pop(index) for index in sorted(self.held) if index < self._next]
            elif worked is False:
                self._streak += 1
            self._next += 1


def _is_service_fault(value: object) -> bool:
    unusable = isinstance(value, DocumentError) and (value.category == "reply" or value.what == "no_reply")
    return unusable or _is_server_error(value)


def _is_server_error(value: object) -> bool:
    if isinstance(value, DocumentError):
        return value.category == "http" and value.what.startswith("5")
    return isinstance(value, ConnectionError | TimeoutError)


class _Guard:
    def __init__(self, provider: Provider) -> None:
        self._provider, self._service = provider, provider.service
        self._allowance = allowance = allowance_of(provider)
        self._pacer = provider.pacer if isinstance(provider, RemoteEnricher) else None
        self._budget = None if self._pacer else budget_of(provider)
        self._enriches = self._service.kind == "enricher"
        cached = self._enriches and self._service.cache and allowance.fingerprint is not None
        self._cache = Cache(self._service.name, allowance) if cached else None
        self._breaker = _Breaker(allowance.breaker_failures)
        self._halt: UnavailableError | None = None

    def run(self, docs: Sequence[Document]) -> Iterator[Reply]:
        self._set_halt(None)
        waiting = set(range(len(docs)))
        for reply in self._through_cache(docs, self._cache) if self._cache else self._through_breaker(docs):
            waiting.discard(reply.index)
            _count(docs[reply.index], reply.value)
            yield reply
        # The halt comes last, so that no reply that was paid for is dropped with it. The first document
        # that meets it carries the metrics of all that wait.
        if waiting and self._halt:
            first, *others = (docs[index] for index in sorted(waiting))
            for metric, amount in (count for doc in others for count in (doc.counts or {}).items()):
                first.count(metric, amount)
            first.count("circuitbreaker" if self._breaker.is_open else "fatal")
            first.count("errors", (first.counts or {}).get("retries", 0) + len(self._breaker.held))
            yield from (Reply(index, self._halt, 0.0) for index in sorted(waiting))

    def _through_cache(self, docs: Sequence[Document], cache: Cache) -> Iterator[Reply]:
        missing: dict[str, list[int]] = {}
        for index, doc in enumerate(docs):
            key = self._key(doc)
            if key not in missing and (data := cache.get(key)):
                doc.count("cacheHit")
                yield Reply(index, Content(data, findings.MEDIA_TYPE), 0.0)
            else:
                missing.setdefault(key, []).append(index)
        groups, again = list(missing.items()), []
        for reply in self._through_breaker([docs[indexes[0]] for _, indexes in groups]):
            key, (index, *copies) = groups[reply.index]
            doc = docs[index]
            # Messages and properties are not cached, so a document that has any is not.
            if isinstance(reply.value, Content) and not (doc.log.messages or doc.found or doc.status):
                cache.put(key, reply.value.data)
                for copy in copies:
                    docs[copy].count("cacheHit")
                    yield Reply(copy, reply.value, 0.0)
            else:
                again += copies
            yield reply._replace(index=index)
        if again and not self._halt:
            for reply in self._through_breaker([docs[index] for index in again]):
                yield reply._replace(index=again[reply.index])

    def _key(self, doc: Document) -> str:
        prerequisites = {name: content_key(other.content) for name, other in doc.prerequisites.items()}
        properties = dict(doc.properties) if self._service.properties else None
        return key_of(self._allowance.fingerprint, content_key(doc.content), prerequisites, properties)

    def _through_breaker(self, docs: Sequence[Document]) -> Iterator[Reply]:
        breaker = self._breaker
        breaker.start()
        for reply in self._within_budget(docs):
            self._provider.heartbeat()
            if isinstance(reply.value, UnavailableError):
                self._set_halt(self._halt or reply.value)
            else:
                yield from breaker.note(self._encoded(reply, docs[reply.index]), docs[reply.index])
            if breaker.is_open and not self._halt:
                self._set_halt(self._outage(next(iter(breaker.held.values()), reply).value))
            # Calls in flight are waited for where the others can be kept from starting.
            if self._halt and not (self._pacer or self._budget):
                break
        doubtful = next((reply for reply in breaker.held.values() if _is_server_error(reply.value)), None)
        if doubtful and not self._halt and not self._is_up(docs[doubtful.index]):
            self._set_halt(self._halt or self._outage(doubtful.value))
        if not self._halt:
            yield from breaker.held.values()

    def _is_up(self, failed: Document) -> bool:
        """Whether the service works, where no later document has shown that."""
        probe = probe_like(failed)
        for reply in list(self._within_budget([probe])) if probe else ():
            if isinstance(reply.value, UnavailableError):
                self._set_halt(reply.value)
            if not isinstance(reply.value, Skip):
                return not (self._halt or _is_service_fault(reply.value))
        return self._breaker.any_worked

    def _within_budget(self, docs: Sequence[Document]) -> Iterator[Reply]:
        """A provider that does not count its own requests pays one ticket for each document."""
        if self._budget is None:
            yield from self._screened(docs)
            return
        at_once = max(self._provider.concurrency, self._provider.batch_size)
        for start in range(0, len(docs), at_once):
            if self._halt:
                return
            paid, refusal = [], None
            try:
                for doc in docs[start : start + at_once]:
                    self._budget.take()
                    paid.append(doc)
            except UnavailableError as error:
                refusal = error
            for reply in self._screened(paid):
                yield reply._replace(index=start + reply.index)
            if refusal:
                yield Reply(start + len(paid), refusal, 0.0)

    def _screened(self, docs: Sequence[Document]) -> Iterator[Reply]:
        """Keep cameras' positions from an enricher that runs elsewhere and would get the file as it is."""
        sends_files = self._enriches and not self._pacer and self._service.provider["type"] not in _LOCAL
        passed = []
        for index, doc in enumerate(docs):
            try:
                if sends_files and doc.media_type.startswith("image/"):
                    from corpusmill.enrichers.images import without_metadata

                    doc.content = without_metadata(doc)
                elif sends_files and is_recording(doc.media_type):
                    from corpusmill.enrichers.recordings import without_tags

                    doc.content = Content(without_tags(doc.data, doc.media_type), doc.media_type, doc.name)
                passed.append(index)
            except (DocumentError, UnavailableError) as error:
                yield Reply(index, error, 0.0)
        if passed:
            for reply in self._provider.run([docs[index] for index in passed]):
                yield reply._replace(index=passed[reply.index])

    def _encoded(self, reply: Reply, doc: Document) -> Reply:
        if not self._enriches or isinstance(reply.value, BaseException) or _is_fatal(doc):
            return reply
        try:
            return reply._replace(value=findings.encode(self._service, doc, reply.value))
        except Exception as error:  # A generator runs only now, and may raise anything.
            return reply._replace(value=error)

    def _outage(self, cause: object) -> UnavailableError:
        name, failures = self._service.name, self._allowance.breaker_failures
        opened = f"The circuit breaker of {name} opened after {failures} failures in a row, such as"
        return UnavailableError(
            f"{opened if self._breaker.is_open else 'The service is failing'}: {cause}\n"
            "If the documents are the cause, set breaker_failures = 0 under [calls] to have them reported."
        )

    def _set_halt(self, error: UnavailableError | None) -> None:
        self._halt = error
        if self._pacer:
            self._pacer.halt = error


def _is_fatal(doc: Document) -> bool:
    return Status.FATAL in (doc.status, doc.log.status)


def _count(doc: Document, value: object) -> None:
    """Nuxeo AI's metrics, under its names."""
    if isinstance(value, Skip):
        doc.count("unsupported")
        return
    doc.count("called")
    failed = isinstance(value, BaseException) or _is_fatal(doc)
    if failed_attempts := (doc.counts or {}).get("retries", 0) + failed:
        doc.count("errors", failed_attempts)
    if not failed:
        doc.count("success")
        doc.count("produced")
