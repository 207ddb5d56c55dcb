"""Makes the entry of a bundle or a loose file."""

import io
import posixpath
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import BinaryIO

import xxhash

from corpusmill.errors import DocumentError, Skip
from corpusmill.log import Log
from corpusmill.model import Content, Outcome, Properties, Reference, Status
from corpusmill.sources import embedded, mainfile, media, names
from corpusmill.sources.model import Entry
from corpusmill.sources.traits import Scanner, scan
from corpusmill.sources.tree import File, Folder, Volume

MAX_PACKED_TEXT = 64 << 20
"""Per entry. Further text stays in the source, as large binary files do."""
MAX_PACKED_BINARY = 32 << 10
_CHUNK = 1 << 20
_SHORT = 2000


def failure(entry_id: str, error: DocumentError, log: Log | None = None, *, partial: bool = False) -> Entry:
    log = log or Log()
    status = Status.SKIPPED if isinstance(error, Skip) else Status.FATAL
    log.add(status.value, error.category, error.what, error.details)
    return Entry(entry_id, Outcome(status, None, log.text, log.messages), partial=partial)


def bundle_entry(entry_id: str, folder: Folder, volume: Volume, refused: Sequence[File] = ()) -> Entry:
    """`refused` are members of its archive that lie in no folder of it."""
    log = Log()
    try:
        packer = _Packer(volume, log)
        packer.pack_all(refused, "")
        # Packing comes first, so that an unreadable main file is reported as that.
        packed = packer.pack_all(list(folder.walk()), folder.path)
        main, kind = mainfile.choose(folder, Scanner(packer), log)
    except DocumentError as error:
        return failure(entry_id, error, log)
    name = folder.relative(main)
    content = Content(packed.pop(name), kind, name, packed or None)
    return Entry(entry_id, Outcome(log.status, content, log.text, log.messages))


def file_entry(entry_id: str, files: list[File], volume: Volume) -> Entry:
    """A loose file, followed by those that it uses."""
    main, log = files[0], Log()
    properties: Properties | None = None
    try:
        if main.refusal:
            raise Skip("file", "link", f"{main.path} {main.refusal}")
        packer = _Packer(volume, log)
        with volume.open(main) as stream:
            head = stream.read(media.HEAD)
            kind = media.media_type(main.path, head)
            data = packer.pack(main, stream, head, is_text=media.is_text(kind))
            if kind.startswith("image/") or kind == "text/markdown":
                stream.seek(0)
                properties = embedded.properties(stream, kind, log)
        if kind == media.TEX and len(head) < _SHORT and len(files) == 1 and scan(head).withdrawn:
            raise Skip("paper", "withdrawn", f"{names.base(main.path)} says that the paper was withdrawn")
        top = posixpath.commonpath([names.parent(file.path) for file in files]) if files[1:] else None
        others = None if top is None else packer.pack_all(files[1:], top)
    except DocumentError as error:
        return failure(entry_id, error, log)
    name = names.base(main.path) if top is None else main.path[len(top) :].lstrip("/")
    content = Content(data, kind, name, others or None)
    return Entry(entry_id, Outcome(log.status, content, log.text, log.messages, properties or None))


class _Packer:
    """Reads an entry's files once. As a volume, it serves those that it holds from memory."""

    def __init__(self, volume: Volume, log: Log) -> None:
        self._volume, self._log = volume, log
        self._room = MAX_PACKED_TEXT
        self._held: dict[File, bytes] = {}

    def locate(self, file: File) -> tuple[str, tuple[str, ...]]:
        return self._volume.locate(file)

    def open(self, file: File) -> AbstractContextManager[BinaryIO]:
        return io.BytesIO(self._held[file]) if file in self._held else self._volume.open(file)

    def pack_all(self, files: Sequence[File], folder: str) -> dict[str, bytes | Reference]:
        packed = {}
        for file in files:
            name = file.path[len(folder) + 1 :] if folder else file.path
            if file.refusal:
                self._log.add("warning", "file", "left_out", f"{name} {file.refusal}")
                continue
            ending = names.extension(name)
            is_text = (
                ending in names.TEX
                or ending in names.TEX_SUPPORT
                or (file.size < _CHUNK and media.may_be_tex(name))
            )
            with self._volume.open(file) as stream:
                packed[name] = self.pack(file, stream, b"", is_text=is_text)
        return packed

    def pack(self, file: File, stream: BinaryIO, head: bytes, *, is_text: bool) -> bytes | Reference:
        """The bytes of a file of which `head` has been read, or a reference if they are too many."""
        if file.size <= min(self._room, MAX_PACKED_TEXT if is_text else MAX_PACKED_BINARY):
            data = self._held[file] = head + stream.read()
            self._room -= len(data)
            return data
        hashed, size = xxhash.xxh3_64(head), len(head)
        while chunk := stream.read(_CHUNK):
            hashed.update(chunk)
            size += len(chunk)
        return Reference(*self._volume.locate(file), size, hashed.intdigest() >> 1)
