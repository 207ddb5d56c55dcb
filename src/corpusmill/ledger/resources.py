"""What an aggregator's resource lacks, and publishing it once that is merged in."""

from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, Select, delete, insert, select

from corpusmill.errors import NotFoundError
from corpusmill.ledger import changes, corpora
from corpusmill.ledger.bulk import chunks, delete_rows, insert_rows, select_in
from corpusmill.ledger.corpora import Corpus
from corpusmill.ledger.database import Change
from corpusmill.ledger.schema.core import documents, history, results
from corpusmill.ledger.schema.resources import resource_members as members
from corpusmill.ledger.schema.resources import resources
from corpusmill.ledger.tracks import Track
from corpusmill.model import IMPORT, PASSING, digest_of
from corpusmill.resources.folder import Folder, Part, Selection
from corpusmill.resources.manifest import Manifest
from corpusmill.resources.reading import Resource, handle_for
from corpusmill.store.places import pack_folder

_HAS_PART = results.c.state.in_([status.value for status in PASSING]) & results.c.digest.is_not(None)
_SAME_PART = (
    (members.c.track_id == results.c.track_id)
    & (members.c.document_id == results.c.document_id)
    & (members.c.digest == results.c.digest)
)
_PAGE = 50_000


class Published(NamedTuple):
    code: int
    """The track's, when it was merged."""
    as_of: int
    """The number of the last change that it reflects."""
    parts: int
    """A digest of all its parts."""
    manifest: Manifest

    @property
    def digest(self) -> int:
        """For the fingerprints of the services that read it."""
        return digest_of(self.code, self.parts)


@dataclass
class Plan:
    """How the parts of the current results differ from those of the published resource."""

    track: Track
    as_of: int
    corpus_documents: int
    previous: Published | None
    """None where the resource is made afresh."""
    selections: list[Selection] = field(default_factory=list)
    # Arrays, since a first merge can have millions.
    added: "array[int]" = field(default_factory=lambda: array("q"))
    added_digests: "array[int]" = field(default_factory=lambda: array("q"))
    removed: dict[int, int] = field(default_factory=dict)

    @property
    def changes_nothing(self) -> bool:
        return self.previous is not None and not self.added and not self.removed


def folder_of(corpus: Corpus, track: Track) -> Folder:
    return Folder(pack_folder(corpus.store, corpus.uid), track.id)


def published(connection: Connection, track: Track) -> Published | None:
    row = connection.execute(select(resources).where(resources.c.track_id == track.id)).first()
    if row is None:
        return None
    return Published(row.code, row.as_of, row.parts, msgspec.msgpack.decode(row.manifest, type=Manifest))


def is_stale(connection: Connection, track: Track) -> bool:
    """Whether it has never been merged, or its results or the corpus have changed since."""
    query = select(resources.c.code, resources.c.as_of).where(resources.c.track_id == track.id)
    return tuple(connection.execute(query).first() or ()) != (track.code, _last_change(connection, track))


def open_resource(connection: Connection, corpus: Corpus, track: Track) -> Resource:
    found = published(connection, track)
    if found is None:
        raise NotFoundError(
            f"{track.service} has not made its resource yet. "
            f"To make it: corpusmill run {corpus.name} --service {track.service}"
        )
    return Resource(handle_for(folder_of(corpus, track), found.manifest))


def is_intact(connection: Connection, corpus: Corpus, track: Track) -> bool:
    """Whether every file of the resource, if there is one, is as it was written."""
    found = published(connection, track)
    return found is None or folder_of(corpus, track).is_intact(list(found.manifest.files()))


def discard(change: Change, corpus: Corpus, track: Track) -> None:
    """Forget the resource and delete its files. The next run merges it afresh."""
    for table in (resources, members):
        change.connection.execute(delete(table).where(table.c.track_id == track.id))
    folder_of(corpus, track).keep_only([])


def plan(connection: Connection, track: Track, previous: Published | None) -> Plan:
    """A change to `previous`, or a fresh start where there is none or that is less work."""
    corpus_documents = corpora.by_id(connection, track.corpus_id).documents
    planned = Plan(track, _last_change(connection, track), corpus_documents, previous)
    wanted = _current_parts(track)
    if previous:
        gone = select(members.c.document_id, members.c.digest).where(
            members.c.track_id == track.id, ~select(results.c.digest).where(_SAME_PART, _HAS_PART).exists()
        )
        planned.removed = dict(connection.execute(gone).all())
        too_many = 2 * len(planned.removed) > previous.manifest.documents
        old_parts = None if too_many else _find_again(connection, track, planned.removed)
        if old_parts is None:
            return plan(connection, track, None)
        planned.selections = _selections(iter(old_parts), sign=-1)
        wanted = wanted.where(~select(members.c.digest).where(_SAME_PART).exists())

    def noted() -> Iterator[Any]:
        for row in _pages(connection, wanted):
            planned.added.append(row.document_id)
            planned.added_digests.append(row.digest)
            yield row

    planned.selections += _selections(noted(), sign=1)
    return planned


def parts_where(connection: Connection, track: Track, wanted: Callable[[str], bool]) -> list[Part]:
    """The current parts whose entry is wanted, in the order of the entries."""
    query = _current_parts(track).add_columns(documents.c.entry)
    rows = _pages(connection, query.join(documents, documents.c.id == results.c.document_id))
    return sorted(Part(row.entry, row.pack, row.place, row.size) for row in rows if wanted(row.entry))


def publish(change: Change, planned: Plan, merged: Manifest) -> Published:
    connection, track_id, previous = change.connection, planned.track.id, planned.previous
    if previous is None:
        connection.execute(delete(members).where(members.c.track_id == track_id))
    delete_rows(connection, members, [(track_id, id) for id in planned.removed])
    parts = previous.parts if previous else 0
    for member in planned.removed.items():
        parts ^= digest_of(*member)
    for ids, digests in zip(chunks(planned.added), chunks(planned.added_digests), strict=True):
        insert_rows(connection, members, [(track_id, *member) for member in zip(ids, digests, strict=True)])
        for member in zip(ids, digests, strict=True):
            parts ^= digest_of(*member)

    manifest = counted(planned, merged)
    connection.execute(delete(resources).where(resources.c.track_id == track_id))
    new = Published(planned.track.code, planned.as_of, parts, manifest)
    values = {**new._asdict(), "manifest": msgspec.msgpack.encode(manifest)}
    connection.execute(insert(resources).values(track_id=track_id, **values))
    return new


def counted(planned: Plan, manifest: Manifest) -> Manifest:
    """The manifest with the numbers of documents that it covers and leaves out once the plan is done."""
    before = planned.previous.manifest.documents if planned.previous else 0
    covered = before + len(planned.added) - len(planned.removed)
    return msgspec.structs.replace(manifest, documents=covered, left_out=planned.corpus_documents - covered)


def _last_change(connection: Connection, track: Track) -> int:
    return changes.latest(connection, track.corpus_id, [track.service, IMPORT])


def _current_parts(track: Track) -> Select[*tuple[Any, ...]]:
    columns = (results.c[name] for name in ("document_id", "digest", "pack", "place", "size"))
    return select(*columns).where(results.c.track_id == track.id, _HAS_PART)


def _pages(connection: Connection, query: Select[*tuple[Any, ...]]) -> Iterator[Any]:
    after = 0
    while True:
        page = query.where(results.c.document_id > after).order_by(results.c.document_id).limit(_PAGE)
        rows = connection.execute(page).all()
        yield from rows
        if len(rows) < _PAGE:
            return
        after = rows[-1].document_id


def _find_again(connection: Connection, track: Track, digests: dict[int, int]) -> list[Any] | None:
    """Where the parts with these digests are, by document; None once `gc` has freed one."""
    found = {}
    for table in (history, results):
        columns = (table.c[name] for name in ("document_id", "digest", "pack", "place", "size"))
        query = select(*columns).where(table.c.track_id == track.id, table.c.pack.is_not(None))
        for row in select_in(connection, query, table.c.document_id, list(digests)):
            if row.digest == digests[row.document_id]:
                found[row.document_id] = row
    return list(found.values()) if len(found) == len(digests) else None


def _selections(rows: Iterator[Any], sign: int) -> list[Selection]:
    places: dict[int, list[int]] = {}
    sizes: dict[int, int] = {}
    for _, _, pack, place, size in rows:
        places.setdefault(pack, []).append(place)
        sizes[pack] = sizes.get(pack, 0) + size
    return [Selection(pack, sorted(places[pack]), sizes[pack], sign) for pack in places]
