"""Cut the queued work into partitions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter

from corpusmill.ledger import corpora, properties, reports, results, selections, tracks
from corpusmill.ledger.database import Ledger
from corpusmill.ledger.results import QUEUED, Result
from corpusmill.model import IMPORT, Status
from corpusmill.providers import provider_class
from corpusmill.service import Service, declared
from corpusmill.work import Assignment, Job, Stored

PARTITIONS_PER_SLOT = 2
TARGET_SECONDS = 20.0
SHORTEST_SECONDS = 3.0
LONGEST_SECONDS = 300.0
MAX_DOCUMENTS = 20_000
UNMEASURED_DOCUMENTS = 64
"""A partition's size until the services' pace has been measured."""

_WINDOW = 20_000
_FIXED_WEIGHT = 2000
_FLOW_SECONDS_PER_TASK = 0.015
_STATUSES = {status.value: status for status in Status}


def weight(size: int) -> int:
    """What a document's cost is taken to be proportional to."""
    return size + _FIXED_WEIGHT


def partition_seconds(slots: int, services: int) -> tuple[float, float]:
    """The least and the most work in a partition. The flow must get round to every slot in that time."""
    one_round = min(slots * services * _FLOW_SECONDS_PER_TASK, LONGEST_SECONDS / 2)
    return max(SHORTEST_SECONDS, one_round), max(TARGET_SECONDS, 2 * one_round)


@dataclass(frozen=True)
class Partition:
    as_of: int
    """The corpus's last change before this was planned."""
    jobs: dict[str, list[Job]]
    """By service, prerequisites first. Services with nothing to do here are left out."""
    mean_weight: float


def waves(services: Mapping[str, Service]) -> list[tuple[list[str], int | None]]:
    """Groups of services that go through the corpus together, each with its limit on tasks at once.

    A service waits for a later wave if it needs a resource, reads properties that others may find,
    or allows fewer tasks at once than its neighbours.
    """
    limits = {name: provider_class(service).max_slots(service) for name, service in services.items()}
    numbers = {IMPORT: 0}
    groups: dict[tuple[int, int | None], list[str]] = {}
    for name in TopologicalSorter({n: s.prerequisites for n, s in services.items()}).static_order():
        if name in services:
            service, apart = services[name], bool(services[name].properties)
            numbers[name] = max(
                numbers[p]
                + (
                    apart
                    or (p in services and (services[p].kind == "aggregator" or limits[p] != limits[name]))
                )
                for p in service.prerequisites
            )
            groups.setdefault((numbers[name], limits[name]), []).append(name)
    return [(groups[key], key[1]) for key in sorted(groups, key=lambda key: key[0])]


class Planner:
    """Reads a window of the ledger at a time, and sizes each partition by the pace measured so far."""

    def __init__(
        self, ledger: Ledger, corpus_id: int, assignments: Mapping[str, Assignment], slots: int
    ) -> None:
        self._ledger, self._corpus_id, self._assignments = ledger, corpus_id, assignments
        self._shares = PARTITIONS_PER_SLOT * slots
        self._shortest, self._longest = partition_seconds(slots, len(assignments))
        with ledger.reading() as connection:
            self._tracks = tracks.tracks_of(connection, corpus_id)
            overview = reports.overview(connection, corpus_id)
        self.queued = {name: overview[name][QUEUED] for name in assignments}
        self.paces = {name: self._tracks[name].pace for name in assignments}
        self._left = self._total = max(self.queued.values())

    def measured(self, service: str, seconds: float, total_weight: float) -> None:
        pace, before = seconds / total_weight, self.paces[service]
        self.paces[service] = pace if before is None else (before + pace) / 2

    def __iter__(self) -> Iterator[Partition]:
        after = 0
        while self._left > 0 and (window := self._read_window(after)):
            after, as_of, weights, jobs = window
            ids, start = list(weights), 0
            mean = sum(weights.values()) / len(ids)
            while start < len(ids):
                cut = self._cut(ids, start, weights, jobs, mean)
                start += len(cut)
                self._left -= len(cut)
                chosen = {name: [found[id] for id in cut if id in found] for name, found in jobs.items()}
                if chosen := {name: listed for name, listed in chosen.items() if listed}:
                    yield Partition(as_of, chosen, sum(weights[id] for id in cut) / len(cut))
            self._left = max(self._left, 1)

    def _cut(
        self,
        ids: Sequence[int],
        start: int,
        weights: Mapping[int, int],
        jobs: Mapping[str, Mapping[int, Job]],
        mean: float,
    ) -> Sequence[int]:
        """Partitions shrink towards the end, so that the workers finish together."""
        paces = [self.paces[name] for name, found in jobs.items() if found]
        most_weight, most_documents = mean * self._total / self._shares, UNMEASURED_DOCUMENTS
        if None not in paces:
            pace = max(sum(pace or 0.0 for pace in paces), 1e-12)
            seconds = min(self._longest, max(self._shortest, pace * mean * self._left / self._shares))
            most_weight, most_documents = min(most_weight, seconds / pace), MAX_DOCUMENTS
        end, taken = start, 0
        while end < min(len(ids), start + most_documents) and taken < most_weight:
            taken += weights[ids[end]]
            end += 1
        return ids[start:end]

    def _read_window(self, after: int) -> tuple[int, int, dict[int, int], dict[str, dict[int, Job]]] | None:
        """Its last id, the corpus's last change, the weights in pack order, and each service's jobs."""
        track_ids = [self._tracks[name].id for name in self._assignments]
        needed = {*self._assignments, *(name for a in self._assignments.values() for name in a.sources)}
        with self._ledger.reading() as connection:
            as_of = corpora.by_id(connection, self._corpus_id).last_change
            waiting = selections.unfinished_imports(
                connection, self._tracks[IMPORT], track_ids, after, _WINDOW
            )
            if not waiting:
                return None
            entries, weights = {}, {}
            finished: dict[str, dict[int, Stored]] = {IMPORT: {}}
            for pack, place, id, entry, status, digest, size in sorted(waiting):
                entries[id], weights[id] = entry, weight(size)
                finished[IMPORT][id] = Stored(_STATUSES[status], digest, pack, place)
            rows = {
                n: results.fetch(connection, self._tracks[n].id, list(entries)) for n in needed - {IMPORT}
            }
            for name, found in rows.items():
                finished[name] = {id: _stored(row) for id, row in found.items() if row.state != QUEUED}
            jobs: dict[str, dict[int, Job]] = {}
            for name, assignment in self._assignments.items():
                jobs[name] = _jobs(assignment, entries, finished, jobs)
                _offer_previous(jobs[name], rows[name], assignment.code)
                if assignment.service.properties:
                    known = properties.effective(connection, self._corpus_id, list(jobs[name]), name)
                    for id, job in jobs[name].items():
                        job.properties = declared(assignment.service.properties, known[id])
        return max(entries), as_of, weights, jobs


def _jobs(
    assignment: Assignment,
    entries: Mapping[int, str],
    finished: Mapping[str, Mapping[int, Stored]],
    planned: Mapping[str, Mapping[int, Job]],
) -> dict[int, Job]:
    """The queued documents whose every prerequisite is finished or planned."""
    ready = entries.keys() - finished[assignment.service.name].keys()
    for name in assignment.sources:
        ready &= finished[name].keys() | planned.get(name, {}).keys()
    ids = list(ready)
    inputs = zip(*(map(finished[name].get, ids) for name in assignment.sources), strict=True)
    return dict(zip(ids, map(Job, ids, map(entries.__getitem__, ids), inputs), strict=True))


def _offer_previous(jobs: Mapping[int, Job], rows: Mapping[int, Result], code: int) -> None:
    for id, row in rows.items():
        if id in jobs and row.code == code and row.inputs is not None:
            jobs[id].previous = (row.inputs, _stored(row))


def _stored(row: Result) -> Stored:
    return Stored(_STATUSES[row.status or QUEUED], row.digest, row.pack or 0, row.place)
