"""Reads the large files that import left in the source."""

import os
import threading
from contextlib import ExitStack

from corpusmill.errors import DocumentError, UnavailableError
from corpusmill.model import Reference, digest
from corpusmill.store.archives import Archive, unpacking
from corpusmill.store.filesystems import is_local, open_file, open_place, reaching


class _LastArchive:
    """Keeps one archive open, or a tar.gz would be unpacked again for each of its photos."""

    def __init__(self) -> None:
        self._forget()
        os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._stack = ExitStack()
        self._open: dict[tuple[str, ...], Archive] = {}

    def read(self, reference: Reference, *, afresh: bool) -> bytes:
        *outer, member = reference.members
        key = (reference.url, *outer)
        with self._lock, unpacking():
            if afresh or key not in self._open:
                self._open.clear()
                self._stack.close()
                archive = self._enter(Archive(self._stack.enter_context(open_file(reference.url))))
                for address in outer:
                    archive = self._enter(Archive(archive.open(address)))
                self._open[key] = archive
            with self._open[key].open(member) as stream:
                return stream.read(reference.size + 1)

    def _enter(self, archive: Archive) -> Archive:
        self._stack.callback(archive.close)
        return archive


_last_archive = _LastArchive()


def read(reference: Reference) -> bytes:
    """The file's bytes. One that changed or went missing is a `DocumentError`."""
    if reference.members:
        try:
            return _checked(reference, afresh=False)
        except (DocumentError, UnavailableError):
            pass  # What is open may be an earlier version of the archive.
    return _checked(reference, afresh=True)


def _checked(reference: Reference, *, afresh: bool) -> bytes:
    where = " in ".join(
        [*(name.rpartition("@")[0] or name for name in reversed(reference.members)), reference.url]
    )
    missing = DocumentError("source", "missing", f"{where} is gone. Import the source again.")
    try:
        with reaching(reference.url):
            try:
                data = (
                    _last_archive.read(reference, afresh=afresh)
                    if reference.members
                    else _plain(reference.url)
                )
            except KeyError:
                raise missing from None
    except UnavailableError as error:
        if isinstance(error.__cause__, FileNotFoundError):
            raise missing from None
        raise
    if digest(data) != reference.digest:
        raise DocumentError("source", "changed", f"{where} has changed since the import. Import it again.")
    return data


def _plain(url: str) -> bytes:
    if is_local(url):
        with open_file(url) as stream:
            return stream.read()
    filesystem, path = open_place(url)
    return bytes(filesystem.cat_file(path))
