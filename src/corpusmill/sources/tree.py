"""Files and folders, the same whether they lie on a disk, in a bucket or in an archive."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import cached_property
from typing import BinaryIO, Protocol

import msgspec

from corpusmill.sources import names


class File(msgspec.Struct, frozen=True, array_like=True, gc=False):
    path: str
    """Relative to the volume, as it is shown."""
    size: int
    mark: str
    """Times or an ETag."""
    address: bytes = b""
    """How the volume finds the file, where `path` does not say."""
    refusal: str = ""
    """Why the file must not be read."""


class Volume(Protocol):
    """Where files lie."""

    def open(self, file: File) -> AbstractContextManager[BinaryIO]:
        """Raises `DocumentError` for the file's own fault, and `UnavailableError` for the store's."""

    def locate(self, file: File) -> tuple[str, tuple[str, ...]]:
        """The URL and the members of a `Reference` to the file."""


Children = tuple[list[File], list["Folder"]]


class Folder:
    """Listed when it is first looked into."""

    def __init__(self, path: str, children: Callable[[], Children], name: str = "") -> None:
        self.path = path
        self.name = name or names.base(path)
        self._list = children

    @cached_property
    def _children(self) -> Children:
        files, folders = self._list()
        return sorted(files, key=lambda file: file.path), sorted(folders, key=lambda folder: folder.path)

    @cached_property
    def _by_name(self) -> "dict[str, File | Folder]":
        children: list[File | Folder] = [*self.files, *self.folders]
        exact = {names.base(child.path): child for child in children}
        return {names.folded(name): child for name, child in exact.items()} | exact

    @property
    def files(self) -> list[File]:
        return self._children[0]

    @property
    def folders(self) -> list["Folder"]:
        return self._children[1]

    def forget(self) -> None:
        """Free the listing, so that memory does not grow with the source."""
        vars(self).pop("_children", None)
        vars(self).pop("_by_name", None)

    def walk(self) -> Iterator[File]:
        yield from self.files
        for folder in self.folders:
            yield from folder.walk()

    def relative(self, file: File) -> str:
        return file.path[len(self.path) + 1 :] if self.path else file.path

    def find(self, path: str) -> File | None:
        """The file at a relative path. Letter case decides only between two that differ in it."""
        found: File | Folder | None = self
        for name in path.split("/"):
            if not isinstance(found, Folder):
                return None
            found = found._by_name.get(name) or found._by_name.get(names.folded(name))
        return found if isinstance(found, File) else None


def folder_of(files: Iterable[File], path: str = "", name: str = "") -> Folder:
    """The tree that a flat list of the files below `path` makes."""
    every, start = list(files), len(path) + 1 if path else 0

    def children() -> Children:
        here: list[File] = []
        below: dict[str, list[File]] = {}
        for file in every:
            end = file.path.find("/", start)
            (here if end < 0 else below.setdefault(file.path[:end], [])).append(file)
        return here, [folder_of(inner, inner_path) for inner_path, inner in below.items()]

    return Folder(path, children, name)


def read(volume: Volume, file: File, length: int = -1) -> bytes:
    with volume.open(file) as stream:
        return stream.read(length)
