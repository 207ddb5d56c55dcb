"""What a document or a service wrote, made fit to be looked at."""

import mimetypes
import re
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NamedTuple
from urllib.parse import unquote

import msgspec
from fastapi import Response

from corpusmill.document import Document
from corpusmill.enrichers.media_types import is_text
from corpusmill.errors import CorpusmillError
from corpusmill.exporting.bundles import as_files
from corpusmill.model import Content, Reference
from corpusmill.text import decode
from corpusmill.web.shapes import as_document

MAX_TEXT_BYTES = 2_000_000
MAX_IMAGE_BYTES = 20_000_000
"""Of all images in one page."""

_PAGES = ("application/xhtml+xml", "text/html")
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/avif", "image/svg+xml")
_TEXTS = ("application/n-triples", "application/x-tex", "application/x-ndjson")
_HEAD_END = re.compile(rb"</head\s*>|(?=<body\b)", re.IGNORECASE)
_EXPORTED_LINK = re.compile(rb"""(?<=["'])page_files/[^"'<>]+""")


class Preview(NamedTuple):
    kind: Literal["page", "picture", "text", "binary"]
    media_type: str
    size: int
    text: str = ""
    is_cut: bool = False


def preview(content: Content, *, as_text: bool = False) -> Preview:
    """`as_text` asks for a page's markup."""
    data, media_type = content.data, content.media_type
    size = data.size if isinstance(data, Reference) else len(data)
    if media_type in _PICTURES or (media_type in _PAGES and not as_text):
        return Preview("page" if media_type in _PAGES else "picture", media_type, size)
    if isinstance(data, Reference) or media_type == "application/pdf" or not _is_readable(data, media_type):
        return Preview("binary", media_type, size)
    text = decode(data)
    if media_type.endswith("json") and size < MAX_TEXT_BYTES:
        with suppress(msgspec.DecodeError, RecursionError):
            text = msgspec.json.format(text)
    return Preview("text", media_type, size, text[:MAX_TEXT_BYTES], len(text) > MAX_TEXT_BYTES)


def _is_readable(data: bytes, media_type: str) -> bool:
    return is_text(media_type) or media_type in _TEXTS or (not media_type and b"\0" not in data)


def file_of(bundle: Content, name: str) -> Content:
    """One of a bundle's further files."""
    media_type = mimetypes.guess_type(name)[0] or ""
    return Content((bundle.files or {})[name], media_type if media_type in _PICTURES else "", name)


def framed(doc: Document, source: Callable[[], Document | None]) -> Response:
    """For a sandboxed frame, which has no session. So its style and its images are put inside it."""
    if doc.media_type not in _PAGES:
        return as_document(Response(doc.data), doc.media_type)
    data = doc.data
    with suppress(CorpusmillError):  # The text is worth showing when the source's images are out of reach.
        data = _with_images(as_files(doc, "page", source))
    data = _with_style(data)
    is_html = doc.media_type == "text/html"
    response = as_document(Response(decode(data) if is_html else data), doc.media_type)
    response.headers["Content-Type"] += "; charset=utf-8" if is_html else ""
    response.headers["X-DNS-Prefetch-Control"] = "off"
    return response


def _with_style(data: bytes) -> bytes:
    """Every built-in converter uses the TeX engine's classes, so its style suits a page that brings none."""
    from corpusmill.tex.conversion import STYLESHEET

    if (end := _HEAD_END.search(data)) is None:
        return data
    head, rest = data[: end.start()], data[end.start() :]
    rules = ("" if b"<style" in head else STYLESHEET) + "img { max-width: 100%; }"
    return head + b'<style xmlns="http://www.w3.org/1999/xhtml">%s</style>' % rules.encode() + rest


def _with_images(files: dict[str, bytes]) -> bytes:
    _, data = files.popitem()
    room = MAX_IMAGE_BYTES

    def embed(link: re.Match[bytes]) -> bytes:
        nonlocal room
        name = unquote(link[0].decode(errors="replace"))
        media_type = mimetypes.guess_type(name)[0]
        if media_type not in _PICTURES or name not in files or len(files[name]) > room:
            return link[0]
        room -= len(files[name])
        return f"data:{media_type};base64,".encode() + b64encode(files[name])

    return _EXPORTED_LINK.sub(embed, data)
