"""One HTTP exchange, on libcurl, which is quicker than Python's clients and limits a whole call's time."""

import re
import ssl
import threading
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, urlsplit

import certifi
import pycurl

from corpusmill.errors import DocumentError

_LINE_BREAK = re.compile(r"[\r\n\0]")
_LOOPBACK = re.compile(r"localhost|127\.[\d.]+|::1")
_DROPPED = frozenset(
    {
        pycurl.E_BAD_CONTENT_ENCODING,
        pycurl.E_GOT_NOTHING,
        pycurl.E_PARTIAL_FILE,
        pycurl.E_RECV_ERROR,
        pycurl.E_SEND_ERROR,
        pycurl.E_HTTP2,
    }
)


class Response(NamedTuple):
    status: int
    data: bytes
    headers: Mapping[str, str]
    """Only `Content-Type`: reading every header would call back into Python for each line."""
    retry_after: int
    """The seconds that a `Retry-After` header asks for, by a number or a date; else 0."""


class NotConnected(Exception):
    """The request reached no HTTP server."""


class Dropped(Exception):
    """The request was sent, and no whole reply came."""


class TooSlow(Dropped):
    """The time limit passed."""


class Transport:
    """For any number of threads. It follows no redirect, so credentials go to one host only.

    libcurl silently repeats a request once if a connection that it used again is dropped. Without
    `reuse`, every request that a server sees is one that the caller knows of.
    """

    def __init__(self, seconds: float, connect_seconds: float, max_bytes: int, *, reuse: bool = True) -> None:
        self._seconds, self._connect_seconds = seconds, connect_seconds
        self._max_bytes, self._reuse = max_bytes, reuse
        self._idle: dict[bool, list[pycurl.Curl]] = {True: [], False: []}

    def request(
        self, method: str, url: str, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> Response:
        """Raises `NotConnected`, `Dropped`, or `DocumentError` for a reply that is too large."""
        address, is_local = _prepared(url)
        try:
            curl = self._idle[is_local].pop()
        except IndexError:
            curl = self._new_handle(is_local)
        chunks: list[bytes] = []
        try:
            curl.setopt(pycurl.URL, address)
            curl.setopt(*((pycurl.HTTPGET, True) if body is None else (pycurl.POSTFIELDS, body)))
            curl.setopt(pycurl.CUSTOMREQUEST, method)
            curl.setopt(pycurl.HTTPHEADER, _header_lines(tuple(headers.items()) if headers else ()))
            curl.setopt(pycurl.WRITEFUNCTION, chunks.append)
            # Python sees Ctrl-C only when libcurl calls back.
            curl.setopt(pycurl.NOPROGRESS, threading.current_thread() is not threading.main_thread())
            curl.perform()
            return Response(
                curl.getinfo(pycurl.RESPONSE_CODE),
                b"".join(chunks),
                {"Content-Type": curl.getinfo(pycurl.CONTENT_TYPE) or ""},
                curl.getinfo(pycurl.RETRY_AFTER),
            )
        except pycurl.error as error:
            raise self._failure(error.args[0], error.args[1], curl.getinfo(pycurl.REQUEST_SIZE) > 0) from None
        finally:
            self._idle[is_local].append(curl)

    def close(self) -> None:
        for idle in self._idle.values():
            while idle:
                idle.pop().close()

    def _new_handle(self, is_local: bool) -> pycurl.Curl:
        curl = pycurl.Curl()
        if is_local:
            curl.setopt(pycurl.NOPROXY, "*")
        curl.setopt(pycurl.NOSIGNAL, True)
        curl.setopt(pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS)
        curl.setopt(pycurl.CAINFO, _authorities())
        curl.setopt(pycurl.USERAGENT, "corpusmill")
        curl.setopt(pycurl.ACCEPT_ENCODING, "gzip")
        curl.setopt(pycurl.FORBID_REUSE, not self._reuse)
        curl.setopt(pycurl.MAXFILESIZE_LARGE, self._max_bytes)
        curl.setopt(pycurl.TIMEOUT_MS, max(1, int(self._seconds * 1000)))
        curl.setopt(pycurl.CONNECTTIMEOUT_MS, int(self._connect_seconds * 1000))
        curl.setopt(pycurl.XFERINFOFUNCTION, lambda *_: None)
        return curl

    def _failure(self, code: int, message: str, was_sent: bool) -> Exception:
        if code == pycurl.E_OPERATION_TIMEDOUT and was_sent:
            return TooSlow(message)
        if code == pycurl.E_FILESIZE_EXCEEDED:
            return DocumentError("memory", "reply", f"The reply is larger than {self._max_bytes:,} bytes.")
        return Dropped(message) if code in _DROPPED else NotConnected(message)


def _authorities() -> str:
    """The system's certificate authorities, or those in `SSL_CERT_FILE`."""
    return ssl.get_default_verify_paths().cafile or certifi.where()


@lru_cache(maxsize=256)
def _prepared(url: str) -> tuple[str, bool]:
    """The address in ASCII, and whether it is this machine's, which no proxy could reach."""
    return quote(url, safe="%/:?#[]@!$&'()*+,;="), bool(_LOOPBACK.fullmatch(urlsplit(url).hostname or ""))


@lru_cache(maxsize=256)
def _header_lines(headers: tuple[tuple[str, str], ...]) -> tuple[bytes, ...]:
    for name, value in headers:
        if _LINE_BREAK.search(name + value):
            raise DocumentError("http", "invalid_header", f"The header {name!r} holds a line break.")
    # An empty value switches off a header that libcurl would add.
    unwanted = {"expect", "content-type"} - {name.lower() for name, _ in headers}
    lines = [f"{name}: {value}" for name, value in headers] + [f"{name}:" for name in unwanted]
    return tuple(line.encode() for line in lines)
