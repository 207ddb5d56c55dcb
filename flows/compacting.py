"""Free the space of results that the ledger no longer names: compact, repoint, and only then delete."""

import re
from contextlib import suppress

from corpusmill.flows.session import Session
from corpusmill.ledger import packing, tracks
from corpusmill.store.filesystems import open_place, reaching
from corpusmill.store.packs import PackReader, PackWriter

_PACK_FILE = re.compile(r"([0-9a-f]{16})\.parquet(\.entries)?")


def compact(session: Session, *, below: float) -> int:
    """Rewrite the packs of which less than this share is in use. Returns the bytes freed."""
    ledger, corpus_id = session.ledger, session.corpus.id
    with ledger.reading() as connection:
        track_ids = [track.id for track in tracks.tracks_of(connection, corpus_id).values()]
    written = 0
    for track_id in track_ids:
        with ledger.reading() as connection:
            usage = packing.usage(connection, track_id)
            sparse = [pack for pack, (used, rows) in usage.items() if 0 < used < below * rows]
            in_use = packing.places_in(connection, track_id, sparse)
        for pack, documents in in_use.items():
            written += _rewrite(session, pack, documents)
        with ledger.changing(corpus_id) as change:
            packing.forget(change, [pack for pack, (used, _) in usage.items() if not used])
    with ledger.reading() as connection:
        named = packing.named_packs(connection, track_ids)
    return _delete_others(session.folder, named) - written


def _rewrite(session: Session, pack: int, documents: dict[int, int]) -> int:
    with PackReader(session.folder) as reader, PackWriter(session.folder) as writer:
        moves = {
            place: (documents[place], writer.add(*reader.read(pack, place))) for place in sorted(documents)
        }
        size = writer.finish()
    with session.ledger.changing(session.corpus.id) as change:
        packing.repoint(change, pack, writer.id, size, moves)
    return size


def _delete_others(folder: str, named: set[int]) -> int:
    freed = 0
    with reaching(folder), suppress(FileNotFoundError):
        filesystem, path = open_place(folder)
        filesystem.invalidate_cache(path)
        for file in filesystem.ls(path, detail=True):
            match = _PACK_FILE.fullmatch(file["name"].rpartition("/")[2])
            if match and (match[2] or int(match[1], 16) not in named):
                filesystem.rm_file(file["name"])
                freed += file["size"]
    return freed
