"""CorTeX's workers, reached through Gearman job servers, with many jobs in flight."""

import selectors
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import Annotated

import msgspec

from corpusmill.document import Document
from corpusmill.errors import DocumentError, UnavailableError
from corpusmill.providers.base import Provider, Reply, Terms
from corpusmill.providers.configuration import read_settings
from corpusmill.providers.cortex import Entries, Wire
from corpusmill.providers.gearman_jobs import CHECK_SECONDS, Finished, Job, JobServer
from corpusmill.providers.gearman_protocol import Address, GearmanSection
from corpusmill.service import Service

MAX_BYTES_IN_FLIGHT = 256 * 1024**2
_STUCK_SECONDS = 60.0
_RECONNECT_SECONDS = 30.0
"""How long a dead server is left alone while another one works."""


class GearmanSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    servers: list[str] = []
    function: str = ""
    """By default the service's identifier, as in CorTeX."""
    entries: Entries = "simple"
    concurrency: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 64
    """Jobs in flight, for each worker of the run."""
    retries: Annotated[int, msgspec.Meta(ge=0, le=100)] = 2
    """How often a lost job is sent again."""
    wait: Annotated[float, msgspec.Meta(ge=0)] = 10.0
    """Seconds to wait for a server and a worker to appear."""

    def addresses(self) -> list[Address]:
        return [Address.parse(text) for text in self.servers or GearmanSection.load().addresses()]


class GearmanProvider(Provider):
    def __init__(self, service: Service, terms: Terms) -> None:
        super().__init__(service, terms)
        self._settings = read_settings(service, GearmanSettings)
        self.batch_size = self._settings.concurrency
        self._function = self._settings.function or service.id
        self._wire = Wire(service, terms, self._settings.entries)
        self._addresses = self._settings.addresses()
        self._servers: dict[Address, JobServer] = {}
        self._failures: dict[Address, tuple[float, str]] = {}
        self._selector = selectors.DefaultSelector()
        self._unsent: deque[Job] = deque()
        self._next_check = 0.0

    @classmethod
    def check(cls, service: Service) -> None:
        read_settings(service, GearmanSettings).addresses()

    @classmethod
    def identity(cls, service: Service) -> object:
        settings = read_settings(service, GearmanSettings)
        return settings.function, settings.entries

    @classmethod
    @contextmanager
    def prepared(cls, service: Service) -> Iterator[Service]:
        """Workers on other machines do not have this one's settings file."""
        servers = read_settings(service, GearmanSettings).servers or GearmanSection.load().addresses()
        yield msgspec.structs.replace(service, provider=service.provider | {"servers": servers})

    def run(self, docs: Sequence[Document]) -> Iterator[Reply]:
        waiting = deque(enumerate(docs))
        open_jobs = open_bytes = 0
        last_worker = monotonic()
        try:
            while waiting or open_jobs:
                while waiting and open_jobs < self.batch_size and open_bytes < MAX_BYTES_IN_FLIGHT:
                    index, doc = waiting.popleft()
                    try:
                        self._unsent.append(job := Job(index, doc, self._wire.job(doc)))
                    except DocumentError as error:
                        yield Reply(index, error, 0.0)
                    else:
                        open_jobs, open_bytes = open_jobs + 1, open_bytes + len(job.workload)
                for job, result in self._exchange() if open_jobs else ():
                    open_jobs, open_bytes = open_jobs - 1, open_bytes - len(job.workload)
                    yield self._reply(job, result)
                    last_worker = monotonic()
                if any(server.workers for server in self._servers.values()):
                    last_worker = monotonic()
                elif open_jobs and monotonic() - last_worker > self._settings.wait:
                    raise self._nobody_there()
        finally:
            if open_jobs:
                self._disconnect()

    def close(self) -> None:
        self._disconnect()
        self._selector.close()

    def _reply(self, job: Job, result: bytes | DocumentError) -> Reply:
        if retries := job.resent + job.requeued:
            job.doc.count("retries", retries)
        try:
            value = self._wire.output(job.doc, result) if isinstance(result, bytes) else result
        except DocumentError as error:
            value = error
        return Reply(job.index, value, monotonic() - (job.running_since or job.sent))

    def _exchange(self) -> list[Finished]:
        """Send what can be sent, and wait a moment for replies."""
        finished: list[Finished] = []
        if monotonic() >= self._next_check:
            self._check(finished)
        staffed = [server for server in self._servers.values() if server.workers]
        while staffed and self._unsent:
            min(staffed, key=lambda server: len(server) / server.workers).submit(self._unsent.popleft())
        for server in list(self._servers.values()):
            try:
                server.connection.flush()
            except OSError as error:
                self._drop(server, error)
        for key, _ in self._selector.select(0 if finished else CHECK_SECONDS):
            try:
                for item in key.data.receive():
                    finished.append(item)
            except OSError as error:
                self._drop(key.data, error)
        return finished

    def _check(self, finished: list[Finished]) -> None:
        # A job's time starts when a worker takes it, so the time limit is kept here.
        self.heartbeat()
        for server in list(self._servers.values()):
            try:
                for item in server.check(self.terms.timeout, self._settings.retries):
                    finished.append(item)
            except OSError as error:
                self._drop(server, error)
                continue
            if not server:
                continue
            if not server.workers and monotonic() - server.last_worker > self._settings.wait / 2:
                self._unsent.extend(self._remove(server))
            elif monotonic() - server.last_progress > self.terms.timeout + max(
                self._settings.wait, _STUCK_SECONDS
            ):
                raise UnavailableError(
                    f"The workers for {self._function} on {server.address} are connected, but have taken no "
                    "job for longer than the time limit. Restart them, or raise the provider's `wait`."
                )
        self._connect()
        self._next_check = monotonic() + CHECK_SECONDS

    def _connect(self) -> None:
        for address in self._addresses:
            failed_at, _ = self._failures.get(address, (-_RECONNECT_SECONDS, ""))
            others_work = any(server.workers for server in self._servers.values())
            if address in self._servers or (others_work and monotonic() - failed_at < _RECONNECT_SECONDS):
                continue
            self.heartbeat()
            try:
                server = self._servers[address] = JobServer(address, self._function)
            except OSError as error:
                self._failures[address] = monotonic(), error.strerror or str(error)
            else:
                self._selector.register(server.connection.socket, selectors.EVENT_READ, server)

    def _remove(self, server: JobServer) -> list[Job]:
        self._selector.unregister(server.connection.socket)
        del self._servers[server.address]
        jobs = server.close()
        for job in jobs:
            job.resent, job.requeued = job.resent + job.requeued, 0
        return jobs

    def _drop(self, server: JobServer, error: OSError) -> None:
        self._failures[server.address] = monotonic(), error.strerror or str(error)
        for job in self._remove(server):
            job.resent += 1
            if job.resent > self._settings.retries:
                raise UnavailableError(f"Gearman at {server.address} keeps losing jobs: {error}") from error
            self._unsent.append(job)

    def _disconnect(self) -> None:
        for server in list(self._servers.values()):
            self._remove(server)
        self._unsent.clear()
        self._next_check = 0.0

    def _nobody_there(self) -> UnavailableError:
        if self._servers:
            servers = ", ".join(map(str, self._servers))
            return UnavailableError(
                f"No worker for {self._function} is connected to Gearman at {servers}. Start one."
            )
        causes = "; ".join(f"{address}: {cause}" for address, (_, cause) in self._failures.items())
        return UnavailableError(f"No Gearman server can be reached for {self._function} ({causes}).")


PROVIDER = GearmanProvider
