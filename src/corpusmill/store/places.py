"""Where a corpus's files are kept."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from corpusmill.settings import Section, home
from corpusmill.store.filesystems import normalise, open_place, reaching


class StoreSettings(Section, frozen=True):
    section: ClassVar[str] = "store"
    url: str = ""


def configured_store() -> str:
    """The store for a new corpus. Nothing stands for the home folder, which can then be moved."""
    url = StoreSettings.load().url
    return normalise(url) if url else ""


def pack_folder(store: str, uid: str) -> str:
    """A corpus's packs lie directly in this folder, and its resources in folders below it."""
    return f"{store.rstrip('/') or home() / 'packs'}/{uid}"


def index_folder(uid: str) -> Path:
    """For what can be rebuilt from the ledger and the packs."""
    return home() / "indexes" / uid


def delete_corpus_files(store: str, uid: str) -> None:
    shutil.rmtree(index_folder(uid), ignore_errors=True)
    folder = pack_folder(store, uid)
    with reaching(folder), suppress(FileNotFoundError):
        filesystem, path = open_place(folder)
        filesystem.rm(path, recursive=True)
