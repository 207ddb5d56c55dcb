"""Plan a resource's update from the ledger, have it merged, and publish it. This runs beside the flow."""

from collections.abc import Callable
from functools import partial

import msgspec
from sqlalchemy import Connection

from corpusmill.ledger import corpora, documents, resources, tracks
from corpusmill.ledger.database import Ledger
from corpusmill.ledger.resources import Plan, Published
from corpusmill.resources import counting
from corpusmill.resources.counting import Spread
from corpusmill.resources.folder import Folder, Part
from corpusmill.resources.folding import Folding, bucket_of
from corpusmill.resources.manifest import Manifest
from corpusmill.supervision.crew import Crew
from corpusmill.work import Assignment

_PARTS_PER_SHARE = 2000


def update(
    ledger: Ledger,
    corpus_id: int,
    assignment: Assignment,
    crew: Callable[[], Crew],
    spread: Spread,
    slots: int,
) -> Published:
    """The caller holds the corpus's lock. Until this returns, readers see the resource as it was."""
    service = assignment.service
    with ledger.reading() as connection:
        track = tracks.tracks_of(connection, corpus_id)[service.name]
        folder = resources.folder_of(corpora.by_id(connection, corpus_id), track)
        before = resources.published(connection, track)
        usable = before and before.code == track.code and folder.names().issuperset(before.manifest.files())
        plan = resources.plan(connection, track, before if usable else None)
        buckets = _touched_buckets(connection, plan) if "merge" in service.hooks else {}

    manifest = plan.previous.manifest if plan.previous else Manifest()
    if not plan.changes_nothing:
        folding = Folding(crew, assignment, folder)
        if "merge" in service.hooks:
            manifest = _fold(folding, manifest, buckets, spread, slots)
        else:
            manifest = _count(folder, manifest, plan, spread, slots)
        if service.hooks:
            (finished,) = spread([partial(folding.finish, resources.counted(plan, manifest))])
            manifest = msgspec.structs.replace(manifest, finished=finished)

    with ledger.changing(corpus_id) as change:
        published = resources.publish(change, plan, manifest)
    if not plan.changes_nothing:
        # The version before stays for whoever is reading it now.
        folder.keep_only({*manifest.files(), *(before.manifest.files() if before else ())})
    return published


def _count(folder: Folder, previous: Manifest, plan: Plan, spread: Spread, slots: int) -> Manifest:
    counted = partial(counting.update, folder, previous, plan.selections)
    if not counting.is_small(previous, plan.selections):
        return counted(spread, slots)
    manifest: Manifest = spread([partial(counted, counting.in_turn, 1)])[0]
    return manifest


def _touched_buckets(connection: Connection, plan: Plan) -> dict[int, list[Part]]:
    """All the current parts of each bucket in which one has changed."""
    changed = documents.entries_of(connection, [*plan.added, *plan.removed])
    buckets: dict[int, list[Part]] = {bucket_of(entry): [] for entry in changed.values()}
    for part in resources.parts_where(connection, plan.track, lambda entry: bucket_of(entry) in buckets):
        buckets[bucket_of(part.entry)].append(part)
    return buckets


def _fold(
    folding: Folding, previous: Manifest, buckets: dict[int, list[Part]], spread: Spread, slots: int
) -> Manifest:
    touched = list(buckets.values())
    work = sum(
        1 / _PARTS_PER_SHARE + part.size / counting.SMALLEST_SHARE for found in touched for part in found
    )
    count = min(slots, len(touched), 1 + int(work))
    shares = [sorted(part for found in touched[first::count] for part in found) for first in range(count)]
    files = {bucket: name for bucket, name in previous.buckets.items() if bucket not in buckets}
    for merged in spread([partial(folding.merge, share) for share in shares]):
        files.update(merged)
    return Manifest(buckets=dict(sorted(files.items())))
