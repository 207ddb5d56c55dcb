"""arXiv's metadata snapshot: gigabytes of JSON Lines, indexed once on each machine that imports."""

import fcntl
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import BinaryIO

import msgspec

from corpusmill.errors import DocumentError, UnavailableError
from corpusmill.model import Properties, digest_of
from corpusmill.settings import private_folder
from corpusmill.sources import names, places
from corpusmill.sources.sidecars import Sidecar
from corpusmill.sources.tree import File, Volume
from corpusmill.store.archives import Archive, decompressed, unpacking


class _Keyed(msgspec.Struct):
    id: str


def lookup(sidecar: Sidecar, volume: Volume) -> Callable[[str], Properties | None]:
    """Gives the snapshot's fields for an entry whose id ends in an arXiv id."""
    volume = places.place_at(sidecar.place) if sidecar.place else volume
    index = _index(sidecar.file, volume)

    def fields(entry_id: str) -> Properties | None:
        if not (paper := names.arxiv_id(entry_id) or names.arxiv_id(names.stem(entry_id))):
            return None
        with closing(sqlite3.connect(f"{index.as_uri()}?immutable=1", uri=True)) as database:
            row = database.execute("SELECT record FROM papers WHERE id = ?", (paper,)).fetchone()
        if not row:
            return None
        record = msgspec.json.decode(row[0])
        # The snapshot wraps titles and abstracts at 80 columns.
        return {
            "arxiv_id" if name == "id" else name: " ".join(value.split()) if isinstance(value, str) else value
            for name, value in record.items()
            if value is not None
        }

    return fields


def _index(file: File, volume: Volume) -> Path:
    folder = private_folder("cache", "arxiv")
    family = f"{digest_of(volume.locate(file)):016x}"
    index = folder / f"{family}-{digest_of(file):016x}.sqlite"
    if index.exists():
        return index
    with open(folder / f"{family}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not index.exists():
            for earlier in folder.glob(f"{family}-*"):
                earlier.unlink()
            unfinished = index.with_suffix(".part")
            try:
                with closing(sqlite3.connect(unfinished)) as database, database:
                    database.execute("PRAGMA journal_mode = OFF")
                    database.execute("CREATE TABLE papers (id TEXT PRIMARY KEY, record BLOB)")
                    database.executemany(
                        "INSERT OR REPLACE INTO papers VALUES (?, ?)", _records(file, volume)
                    )
            except (sqlite3.Error, DocumentError) as error:
                raise UnavailableError(
                    f"arXiv's metadata in {file.path} could not be indexed: {error}"
                ) from error
            unfinished.rename(index)
    return index


def _records(file: File, volume: Volume) -> Iterator[tuple[str, bytes]]:
    key_of = msgspec.json.Decoder(_Keyed).decode
    with ExitStack() as stack, unpacking():
        stream: BinaryIO = stack.enter_context(volume.open(file))
        if names.extension(file.path) == ".zip":
            archive = stack.enter_context(closing(Archive(stream)))
            stream = archive.open(max(archive.members(), key=lambda member: member.size).address)
        for number, line in enumerate(decompressed(stream), 1):
            if line := line.removeprefix(b"\xef\xbb\xbf").strip():
                try:
                    yield key_of(line).id, line
                except msgspec.DecodeError as error:
                    raise DocumentError("properties", "bad_snapshot", f"line {number}: {error}") from error
