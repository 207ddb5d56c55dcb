"""Where one resource's files are, and the packs that hold its parts."""

import io
import secrets
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from corpusmill.document import Document
from corpusmill.model import Reference, digest
from corpusmill.store.filesystems import is_local, make_durable, open_file, open_place, reaching

_RELAYED_FILES = 16


class Part(NamedTuple):
    entry: str
    pack: int
    place: int
    size: int


class Selection(msgspec.Struct, frozen=True):
    """Parts in one pack, to be added to a resource or taken out of it."""

    pack: int
    places: list[int]
    size: int
    sign: int = 1


class Folder(msgspec.Struct, frozen=True):
    """Files get new names and never change, so a reader of an older manifest is not disturbed."""

    packs: str
    track: int

    @property
    def url(self) -> str:
        return f"{self.packs}/resources/{self.track}"

    def parts(self, selection: Selection) -> Iterator[tuple[str, str, bytes]]:
        """Each part's entry, media type and bytes."""
        from corpusmill.store.packs import PackReader

        with PackReader(self.packs) as reader:
            for place in selection.places:
                entry, content, _ = reader.read(selection.pack, place)
                assert content is not None
                yield entry, content.media_type, Document(entry, content).data

    def write(self, data: bytes, extension: str) -> str:
        """Returns the name of a new, durable file, which starts with its digest."""
        name = f"{digest(data):016x}-{secrets.token_hex(4)}.{extension}"
        with reaching(self.url):
            if is_local(self.url):
                _write_durably(Path(self.url, name), data)
            else:
                filesystem, path = open_place(self.url)
                filesystem.pipe_file(f"{path}/{name}", data)
        return name

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        with reaching(self.url), open_file(f"{self.url}/{name}") as file:
            yield file

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return file.read()

    def is_intact(self, names: Collection[str]) -> bool:
        present = self.names()
        return all(name in present and digest(self.read(name)) == _digest_in(name) for name in names)

    def names(self) -> set[str]:
        filesystem, path = open_place(self.url)
        with reaching(self.url):
            filesystem.invalidate_cache(path)
            return {found.rpartition("/")[2] for found in filesystem.find(path)}

    def keep_only(self, names: Collection[str]) -> None:
        if unused := self.names().difference(names):
            filesystem, path = open_place(self.url)
            with reaching(self.url):
                filesystem.rm([f"{path}/{name}" for name in unused])


class _RelayedFolder(Folder, frozen=True):
    fetch: Callable[[Reference], bytes]

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        yield io.BytesIO(self.fetch(Reference(f"{self.url}/{name}", (), 0, _digest_in(name))))


def relayed(folder: Folder, read: Callable[[Reference], bytes]) -> Folder:
    """The folder as a service's process reads it: a remote one through its worker, file by file."""
    if is_local(folder.url):
        return folder
    return _RelayedFolder(folder.packs, folder.track, lru_cache(_RELAYED_FILES)(read))


def _digest_in(name: str) -> int:
    return int(name.partition("-")[0], 16)


def _write_durably(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    make_durable(path, path.parent)
