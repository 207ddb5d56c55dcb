"""WebDAV, through webdav4."""

import time
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from fsspec.spec import AbstractBufferedFile
from httpx import URL
from webdav4.client import Client, ResourceLocked
from webdav4.fsspec import WebdavFileSystem, translate_exceptions


class _Client(Client):  # type: ignore[misc]
    def join_url(self, path: str, add_trailing_slash: bool = False) -> URL:
        """webdav4 does not quote `#`, `?` and `%` in names."""
        url: URL = super().join_url(quote(path), add_trailing_slash)
        return url


class WebdavStore(WebdavFileSystem):  # type: ignore[misc]
    """Reads a range in one request, and never takes a failed request for a missing file."""

    def __init__(self, server: str, **options: Any) -> None:
        super().__init__(server, client=_Client(server, **options))

    def cat_file(self, path: str, start: int | None = None, end: int | None = None, **_: Any) -> bytes:
        if (start or 0) < 0 or (end or 0) < 0:
            start, end, _step = slice(start, end).indices(self.size(path) or 0)
        if end is not None and end <= (start or 0):
            return b""
        ranged = start or end is not None
        headers = {"Accept-Encoding": "identity"}
        if ranged:
            headers["Range"] = f"bytes={start or 0}-{'' if end is None else end - 1}"
        with translate_exceptions():
            response = self.client.request("GET", self._strip_protocol(path), headers=headers)
        # A server may ignore the range.
        return bytes(
            response.content
            if response.status_code == HTTPStatus.PARTIAL_CONTENT
            else response.content[start:end]
        )

    def _open(self, path: str, mode: str = "rb", *args: Any, **options: Any) -> Any:
        if mode == "rb":
            return AbstractBufferedFile(self, path, mode, *args, **options)
        self.makedirs(self._parent(path), exist_ok=True)
        return super()._open(path, mode, *args, **options)

    def makedirs(self, path: str, exist_ok: bool = False) -> None:
        if exist_ok and self.exists(path):
            return
        try:
            super().makedirs(path, exist_ok)
        except ResourceLocked:
            # Another worker is making the same folder.
            time.sleep(1)
            super().makedirs(path, exist_ok)

    def exists(self, path: str, **_: Any) -> bool:
        try:
            self.info(path)
        except FileNotFoundError:
            return False
        return True

    def walk(self, *args: Any, **options: Any) -> Any:
        """fsspec's own passes over a folder that it cannot list."""
        return super().walk(*args, **{**options, "on_error": _unless_missing})


def _unless_missing(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error
