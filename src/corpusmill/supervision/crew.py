"""The child processes of one run in one process, and how documents are got through them."""

import os
import pickle
import threading
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, Self

from corpusmill.errors import CancelledError, CorpusmillError, DocumentError, UnavailableError
from corpusmill.model import Outcome, Status, digest_of
from corpusmill.supervision.environment import environment_for, redactor
from corpusmill.supervision.frames import Batch, Call, Input, Outcomes, Ready, Returned, Start
from corpusmill.supervision.gate import ended
from corpusmill.supervision.process import ChildProcess, Fault, memory_fault
from corpusmill.work import Assignment

START_SECONDS = 1800
"""For starting a service, which may download a model."""
# A provider that waits on others keeps the time limit itself, and knows better which document it was.
_OUTSIDE_GRACE_SECONDS = 5


class Crew:
    """Safe to share between threads: each borrows a child for a batch. Children are kept between batches."""

    def __init__(self, *, show_output: bool = False, cancelled: threading.Event | None = None) -> None:
        self.cancelled = cancelled or threading.Event()
        self._show_output = show_output
        self._idle: dict[Hashable, list[ChildProcess]] = defaultdict(list)
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Busy children are ended by the threads that wait for them."""
        self.cancelled.set()
        self.release_idle()

    def release_idle(self) -> None:
        with self._lock:
            children = [child for idle in self._idle.values() for child in idle]
            self._idle.clear()
        for child in children:
            child.hang_up()
        for child in children:
            child.kill(patient=True)

    def width(self, assignment: Assignment) -> int:
        """Start the service, and say how many documents it works on at once."""
        with self._started(assignment) as child:
            return child.width

    def process(
        self, assignment: Assignment, inputs: Sequence[Input], counts: Counter[str] | None = None
    ) -> Iterator[tuple[int, Outcome]]:
        """Yield each input's place and outcome, in any order, whatever the service does.

        Only `UnavailableError` and `CancelledError` end it early. `counts` gets the metrics of the
        document at which that happened.
        """
        waiting = dict(enumerate(inputs))
        while waiting:
            batch = list(waiting)
            try:
                with self._started(assignment) as child:
                    yield from self._run(child, assignment, waiting, counts)
            except Fault as fault:
                width = child.width
                if width == 1 and child.pulse.position < len(batch) and fault.category == "timeout":
                    culprit = batch[child.pulse.position]
                    del waiting[culprit]
                    yield culprit, _fatal(assignment, fault)
                    continue
                # An earlier document may have leaked or corrupted memory, so each suspect gets a second try.
                suspects = list(islice(waiting, 2 * width))
                if width == 1 and child.pulse.position < len(batch) and fault.category == "crash":
                    suspects = [batch[child.pulse.position]]
                elif width == 1:
                    suspects = [index for index in batch[: child.pulse.position + 1] if index in waiting]
                for index in suspects:
                    yield from self._run_alone(assignment, index, waiting.pop(index), counts)

    def _run_alone(
        self, assignment: Assignment, index: int, item: Input, counts: Counter[str] | None
    ) -> Iterator[tuple[int, Outcome]]:
        alone = {index: item}
        try:
            with self._started(assignment) as child:
                yield from self._run(child, assignment, alone, counts)
        except Fault as fault:
            if alone:
                yield index, _fatal(assignment, fault)

    def _run(
        self,
        child: ChildProcess,
        assignment: Assignment,
        waiting: dict[int, Input],
        counts: Counter[str] | None,
    ) -> Iterator[tuple[int, Outcome]]:
        """Send all that is waiting, and strike off what comes back."""
        service, terms = assignment.service, assignment.terms
        places = list(waiting)
        timeout = terms.timeout + (0 if service.provider["type"] == "python" else _OUTSIDE_GRACE_SECONDS)
        stopped = None
        request = Batch(list(waiting.values()))
        for reply in child.exchange(request, timeout, terms.memory, self.cancelled):
            if isinstance(reply, Returned):
                stopped = reply
                continue
            assert isinstance(reply, Outcomes)
            for position, outcome in reply.outcomes:
                if outcome.memory - child.baseline > terms.memory:
                    child.kill()
                    raise memory_fault(outcome.memory - child.baseline, terms.memory)
                outcome.memory = outcome.memory or child.memory
                del waiting[places[position]]
                yield places[position], outcome
        if stopped:
            if counts is not None:
                counts.update(stopped.counts or {})
            raise pickle.loads(stopped.value)
        if waiting:
            raise UnavailableError(f"Its provider gave no reply for {len(waiting)} documents.")

    def call(self, target: str, *arguments: object, timeout: float | None, memory: int | None = None) -> Any:
        """Call `module:function` in a child with all of this process's environment.

        The function's first argument is the `Pulse`, whose beats restart the clock. A `Fault` carries
        the position that it had reached as `position`.
        """
        with self._borrowed("calls", os.environ) as child:
            try:
                [reply] = child.exchange(
                    Call(target, pickle.dumps(arguments)), timeout, memory, self.cancelled
                )
            except Fault as fault:
                fault.position = child.pulse.position
                raise
        assert isinstance(reply, Returned)
        value = pickle.loads(reply.value)
        if isinstance(value, CorpusmillError):
            raise value
        return value

    @contextmanager
    def _started(self, assignment: Assignment) -> Iterator[ChildProcess]:
        service, terms = assignment.service, assignment.terms
        environment = environment_for(service.secrets, terms.withheld)
        environment.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) // terms.slots)))
        with self._borrowed(digest_of(assignment), environment) as child:
            if not child.width:
                try:
                    [reply] = child.exchange(Start(assignment), START_SECONDS, None, self.cancelled)
                except Fault as fault:
                    cause = (redactor(service.secrets) or str)(str(fault))
                    raise UnavailableError(f"It could not start: {cause}") from None
                if not isinstance(reply, Ready):
                    assert isinstance(reply, Returned)
                    raise pickle.loads(reply.value)
                child.width = reply.width
                child.baseline = child.measure(family=service.provider["type"] != "python")
            yield child

    @contextmanager
    def _borrowed(self, key: Hashable, environment: Mapping[str, str]) -> Iterator[ChildProcess]:
        if self.cancelled.is_set():
            raise CancelledError("The run was cancelled.")
        with self._lock:
            child = self._idle[key].pop() if self._idle[key] else None
        if child and not child.alive:
            child.kill()
        if not (child and child.alive):
            child = ChildProcess(environment, show_output=self._show_output)
        try:
            yield child
        except BaseException:
            child.kill()
            raise
        with self._lock:
            if not self.cancelled.is_set():
                self._idle[key].append(child)
                return
        child.kill(patient=True)


def _fatal(assignment: Assignment, fault: Fault) -> Outcome:
    details = (redactor(assignment.service.secrets) or str)(fault.details)
    seconds = assignment.terms.timeout if fault.category == "timeout" else 0.0
    return ended(Status.FATAL, DocumentError(fault.category, fault.what, details), seconds)
