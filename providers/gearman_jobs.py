"""The jobs that one client has on one Gearman server.

Gearman tells a client neither when a worker takes its job nor when that worker dies: the server
silently hands the job to the next one. So a job that takes long is asked about.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from time import monotonic

from corpusmill.document import Document
from corpusmill.errors import DocumentError
from corpusmill.providers.calling import timed_out
from corpusmill.providers.gearman_protocol import Address, Connection, Console, Packet

CHECK_SECONDS = 0.25


@dataclass(slots=True)
class Job:
    index: int
    doc: Document
    workload: bytes
    sent: float = 0.0
    running_since: float | None = None
    resent: int = 0
    """How often its server went away."""
    requeued: int = 0
    """How often its worker went away, by the present server's count."""
    chunks: list[bytes] = field(default_factory=list)


Finished = tuple[Job, bytes | DocumentError]


def _lost(job: Job) -> DocumentError:
    times = job.resent + job.requeued
    return DocumentError("crash", "job_lost", f"{times} times, a worker or server went away with this job.")


class JobServer:
    """Every failure of the server is an `OSError`."""

    def __init__(self, address: Address, function: str) -> None:
        self.address, self._function = address, function.encode()
        self._console = Console(address)
        try:
            self.workers = self._console.workers(self._function)
            self.connection = Connection(address)
        except OSError:
            self._console.close()
            raise
        self.connection.queue(Packet.OPTION_REQ, b"exceptions")
        self._unconfirmed: deque[Job] = deque()
        self._jobs: dict[bytes, Job] = {}
        self._handles: set[bytes] = set()
        self.last_worker = self.last_progress = monotonic()

    def __len__(self) -> int:
        return len(self._jobs) + len(self._unconfirmed)

    def submit(self, job: Job) -> None:
        job.sent, job.running_since, job.chunks = monotonic(), None, []
        if not self:
            self.last_worker = self.last_progress = job.sent
        # Without a unique id, equal workloads stay separate jobs.
        self.connection.queue(Packet.SUBMIT_JOB, self._function, b"", job.workload)
        self._unconfirmed.append(job)

    def receive(self) -> Iterator[Finished]:
        for packet, body in self.connection.receive():
            handle, _, data = body.partition(b"\0")
            if packet == Packet.JOB_CREATED:
                self._jobs[handle] = self._unconfirmed.popleft()
            elif packet == Packet.ERROR and handle != b"UNKNOWN_OPTION":
                raise ConnectionError(f"the server refused a job: {data.decode(errors='replace')}")
            elif (job := self._jobs.get(handle)) and (result := self._result(job, packet, data)) is not None:
                del self._jobs[handle]
                self.last_progress = monotonic()
                yield job, result

    def _result(self, job: Job, packet: int, data: bytes) -> bytes | DocumentError | None:
        match packet:
            case Packet.WORK_COMPLETE:
                return b"".join([*job.chunks, data])
            case Packet.WORK_FAIL | Packet.WORK_EXCEPTION:
                details = data.decode(errors="ignore") or "The worker reported that the job failed."
                return DocumentError("exception", "job_failed", details)
            case Packet.WORK_DATA:
                job.chunks.append(data)
            case Packet.WORK_WARNING:
                job.doc.info("gearman", "warning", data.decode(errors="replace"))
            case Packet.STATUS_RES if data.startswith(b"0"):
                raise ConnectionError("the server has forgotten a job")
            case Packet.STATUS_RES:
                is_running = data.split(b"\0")[1] == b"1"
                job.running_since = (job.running_since or monotonic()) if is_running else None
        return None

    def check(self, timeout: float, retries: int) -> Iterator[Finished]:
        """Count the workers, and give up the jobs that run too long or that too many workers lost."""
        now = monotonic()
        self.workers = self._console.workers(self._function)
        if self.workers:
            self.last_worker = now
        slow = {handle: job for handle, job in self._jobs.items() if now - job.sent > CHECK_SECONDS}
        if not slow:
            return
        losses = self._console.losses()
        # Other clients' jobs leaving the queue are progress too: ours move up.
        if self._handles - losses.keys() or any(job.running_since for job in slow.values()):
            self.last_progress = now
        self._handles = set(losses)
        for handle, job in slow.items():
            if losses.get(handle, 0) > job.requeued:
                job.requeued, job.running_since, job.chunks = losses[handle], None, []
            is_late = job.running_since is not None and now - job.running_since > timeout
            if is_late or job.resent + job.requeued > retries:
                self._console.cancel(handle)
                del self._jobs[handle]
                yield job, timed_out(timeout) if is_late else _lost(job)
            else:
                self.connection.queue(Packet.GET_STATUS, handle)

    def close(self) -> list[Job]:
        """Returns the unfinished jobs. The server drops those that no worker has taken."""
        self.connection.close()
        self._console.close()
        return [*self._jobs.values(), *self._unconfirmed]
