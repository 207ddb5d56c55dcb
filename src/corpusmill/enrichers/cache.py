"""Replies that were paid or waited for once, kept across documents, corpora and runs."""

import hashlib
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import msgspec

from corpusmill.document import Document
from corpusmill.enrichers.budget import Allowance, CallSettings, folder_name, open_folder
from corpusmill.model import Content

Value = TypeVar("Value")

DAY = 86400

_entry = msgspec.msgpack.Decoder(tuple[float, Any])


def key_of(*values: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(values, order="sorted")).hexdigest()[:40]


def content_key(content: Content) -> tuple[int, int]:
    """The same for copies of a file under different names."""
    return msgspec.structs.replace(content, name="").digest, content.size


class Cache:
    """One service's entries, a file each. An entry that is damaged or cannot be reached is a miss."""

    def __init__(self, service: str, allowance: Allowance) -> None:
        self._files, root = open_folder(allowance.folder)
        self._path = f"{root}/cache/{folder_name(service)}"
        self._lifetime = allowance.cache_days * DAY
        self._fetching: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._lock = threading.Lock()

    def get(self, key: str) -> Any:
        if self._lifetime:
            with suppress(Exception):  # S3's client raises more than OSError
                written, value = _entry.decode(self._files.cat_file(self._file(key)))
                if time.time() - written < self._lifetime:
                    return value
        return None

    def put(self, key: str, value: object) -> None:
        if self._lifetime:
            entry = msgspec.msgpack.encode((time.time(), value))
            with suppress(Exception):
                self._files.pipe_file(self._file(key), entry)

    def through(self, doc: Document, key: str, fetch: Callable[[], Value]) -> Value:
        """The cached value, or else what `fetch` returns. Threads with the same key share one call."""
        with self._lock:
            turn = self._fetching.setdefault(key, threading.Semaphore())
        with turn:
            value: Value | None = self.get(key)
            if value is not None:
                doc.count("cacheHit")
                return value
            value = fetch()
            self.put(key, value)
            return value

    def _file(self, key: str) -> str:
        return f"{self._path}/{key[:2]}/{key[2:]}"


def clear(service: str | None = None, *, expired_only: bool = False) -> int:
    """Delete the entries of one service, or of all. Returns how many there were."""
    settings = CallSettings.load()
    files, root = open_folder(settings.location)
    entries = files.find(f"{root}/cache/{folder_name(service or '')}")
    if expired_only:
        oldest = time.time() - settings.cache_days * DAY
        entries = [entry for entry in entries if files.modified(entry).timestamp() < oldest]
    if entries:
        files.rm(entries)
    return len(entries)
