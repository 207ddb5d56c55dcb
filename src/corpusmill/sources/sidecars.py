"""Finds the files that describe documents rather than being documents."""

import re
from typing import Literal

import msgspec

from corpusmill.errors import DocumentError
from corpusmill.sources import names, tables
from corpusmill.sources.tree import File, Folder, Volume, read

_TABLE_NAME = re.compile(r"(?:metadata|properties)\.(?:csv|tsv|json)", re.IGNORECASE)
_SNAPSHOT_NAME = re.compile(r"arxiv-metadata-oai-snapshot.*\.(?:jsonl?|gz|zst|zip)", re.IGNORECASE)
_LINES_TABLE = "metadata.jsonl"
"""As in Hugging Face's folders of images and sound. It counts only if it names the files beside it."""
_OWN_ENDINGS = (".json", ".csv", ".tsv", ".xmp")
_MAX_PROBED = 12
_PROBED_BYTES = 64 << 10


class Sidecar(msgspec.Struct, frozen=True, array_like=True):
    file: File
    kind: Literal["own", "table", "arxiv"]
    """It describes one document, or has a row for each, or is arXiv's metadata snapshot."""
    place: str = ""
    """The folder that it is in, where that is not the source."""


def inside_bundle(folder: Folder) -> list[Sidecar]:
    found = (folder.find(name) for name in ("metadata.json", "properties.json", f"{folder.name}.json"))
    return [Sidecar(file, "own") for file in found if file and not file.refusal]


def beside(folder: Folder, file: File) -> tuple[Sidecar, ...]:
    """For a file that was named alone. Its neighbours may be anything, so only their names count."""
    if names.extension(file.path) in _OWN_ENDINGS:
        return ()
    own_names = {names.folded(name) for name in _names_of(file.path)}
    shared, own = [], []
    for other in folder.files:
        if other.refusal or names.extension(other.path) not in _OWN_ENDINGS:
            continue
        if names.folded(names.stem(other.path)) in own_names:
            own.append(Sidecar(other, "own"))
        elif _TABLE_NAME.fullmatch(other.path):
            shared.append(Sidecar(other, "table"))
    return (*shared, *sorted(own, key=lambda sidecar: len(names.stem(sidecar.file.path))))


class Found:
    """The sidecars among a folder's loose files."""

    def __init__(self, folder: Folder, files: list[File], volume: Volume) -> None:
        self.tables: list[Sidecar] = []
        self.files: set[File] = set()
        self._own: dict[str, list[Sidecar]] = {}
        candidates = [file for file in files if not file.refusal and _may_be_sidecar(names.base(file.path))]
        if not candidates:
            return
        documents = [file.path for file in files if names.extension(file.path) not in _OWN_ENDINGS]
        documents += [inner.path for inner in folder.folders]
        described = {names.folded(name) for path in documents for name in _names_of(path)}
        others = []
        for file in candidates:
            name = names.base(file.path)
            if _SNAPSHOT_NAME.fullmatch(name):
                self._add_table(Sidecar(file, "arxiv"))
            elif name.lower() == _LINES_TABLE:
                others.append(file)
            elif _TABLE_NAME.fullmatch(name) and documents:
                self._add_table(Sidecar(file, "table"))
            elif names.folded(names.stem(name)) in described:
                self._own.setdefault(names.folded(names.stem(name)), []).append(Sidecar(file, "own"))
                self.files.add(file)
            elif names.extension(name) != ".xmp":
                others.append(file)
        for file in others if documents and len(others) <= _MAX_PROBED else ():
            if _names_documents(file, volume, described):
                self._add_table(Sidecar(file, "table"))

    def _add_table(self, sidecar: Sidecar) -> None:
        self.tables.append(sidecar)
        self.files.add(sidecar.file)

    def own(self, path: str) -> list[Sidecar]:
        """`photo.json`, then `photo.jpg.json`, which outranks it."""
        if not self._own:
            return []
        return [sidecar for name in _names_of(path) for sidecar in self._own.get(names.folded(name), ())]


def _may_be_sidecar(name: str) -> bool:
    is_named = name.lower() == _LINES_TABLE or _SNAPSHOT_NAME.fullmatch(name)
    return names.extension(name) in _OWN_ENDINGS or bool(is_named)


def _names_of(path: str) -> list[str]:
    name = names.base(path)
    if names.is_json_lines(name):
        return [names.stem(names.without_archive_extension(name)), name]
    short = names.without_archive_extension(name) if names.is_archive(name) else names.stem(name)
    return [short, name] if short != name else [name]


def _names_documents(file: File, volume: Volume, described: set[str]) -> bool:
    """Whether a table of any name has a key column with the names of the documents beside it."""
    is_json = names.extension(file.path) == ".json"
    if is_json and file.size > _PROBED_BYTES * 64:
        return False
    try:
        rows = tables.parse(file.path, read(volume, file, -1 if is_json else _PROBED_BYTES), glance=True)
    except DocumentError:
        return False
    # Rows with a text are records, unless they are the captions of a folder of images.
    captions = names.base(file.path).lower() == _LINES_TABLE
    return any(
        names.folded(key).partition("/")[0] in described and (captions or "text" not in row)
        for key, row in rows.items()
    )
