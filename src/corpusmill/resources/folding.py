"""Bring a resource up to date with the aggregator's own `merge` and `finish`.

Entries fall into fixed buckets, whose merged parts are kept, so one change redoes one bucket. Parts
are always merged in the same order, so even sums of floats do not depend on the partitioning.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

import msgspec

from corpusmill.errors import CorpusmillError
from corpusmill.model import PASSING, Content, digest
from corpusmill.resources import hooks, parts
from corpusmill.resources.folder import Folder, Part, Selection
from corpusmill.resources.manifest import File, Manifest
from corpusmill.resources.reading import handle_for
from corpusmill.supervision.crew import Crew
from corpusmill.supervision.frames import Input
from corpusmill.work import Assignment

BUCKETS = 64
WINDOW_SIZE = 32 * 1024**2


def bucket_of(entry: str) -> int:
    return digest(entry.encode()) % BUCKETS


@dataclass(frozen=True)
class Folding:
    """Its methods run on workers."""

    crew: Callable[[], Crew]
    assignment: Assignment
    folder: Folder

    def merge(self, wanted: Sequence[Part]) -> dict[int, str]:
        """From all the parts of some buckets, in the order of their entries, to each bucket's file."""
        merged: dict[int, bytes] = {}
        for window in _windows(wanted):
            data = self._read(window)
            lines: dict[int, list[bytes]] = {}
            for part in window:
                bucket = bucket_of(part.entry)
                lines.setdefault(bucket, [merged.get(bucket, b"[]")]).append(data[part.entry])
            replies = self._call(hooks.MERGE, [b"\n".join(found) for found in lines.values()], {})
            merged.update(zip(lines, (data for data, _ in replies), strict=True))
        return {bucket: self.folder.write(data, "json") for bucket, data in merged.items()}

    def finish(self, manifest: Manifest) -> File:
        merged = b"[]"
        for _, name in sorted(manifest.buckets.items()):
            merged += b"\n" + self.folder.read(name)
            if len(merged) > WINDOW_SIZE:
                [(merged, _)] = self._call(hooks.MERGE, [merged], {})
        own_merge = hooks.MERGE in self.assignment.service.hooks
        resources = {} if own_merge else {hooks.MERGED: handle_for(self.folder, manifest)}
        [(data, media_type)] = self._call(hooks.FINISH, [merged], resources)
        return File(self.folder.write(data, "data"), media_type)

    def _read(self, window: Sequence[Part]) -> dict[str, bytes]:
        found = {}
        for pack, members in groupby(sorted(window, key=attrgetter("pack", "place")), attrgetter("pack")):
            selection = Selection(pack, [part.place for part in members], 0)
            found.update({entry: data for entry, _, data in self.folder.parts(selection)})
        return found

    def _call(
        self, hook: str, texts: Sequence[bytes], resources: dict[str, bytes]
    ) -> list[tuple[bytes, str]]:
        service = self.assignment.service
        terms = msgspec.structs.replace(self.assignment.terms, allowance=None)
        assignment = Assignment(hooks.stand_in(service), terms, self.assignment.code, resources)
        inputs = [Input(hook, Content(text, parts.VALUES), None, None) for text in texts]
        replies = []
        for _, outcome in sorted(self.crew().process(assignment, inputs), key=lambda reply: reply[0]):
            if outcome.status not in PASSING or outcome.content is None:
                raise CorpusmillError(
                    f"The resource of {service.name} was not updated, because its own "
                    f"{' or '.join(service.hooks)} failed:\n{outcome.log.rstrip()}"
                )
            assert isinstance(outcome.content.data, bytes)
            replies.append((outcome.content.data, outcome.content.media_type))
        return replies


def _windows(wanted: Sequence[Part]) -> Iterator[Sequence[Part]]:
    start = size = 0
    for end, part in enumerate(wanted, 1):
        size += part.size
        if size >= WINDOW_SIZE or end == len(wanted):
            yield wanted[start:end]
            start, size = end, 0
