"""A made-up document, whose answer tells a failing service from a document that it fails on."""

import os

from corpusmill.document import Document
from corpusmill.enrichers.media_types import is_photo
from corpusmill.model import Content

PROBE_ID = "corpusmill-probe"
_SIDE = 96
_PAGE = '<html xmlns="http://www.w3.org/1999/xhtml"><body><p>{}</p></body></html>'


def probe_like(doc: Document) -> Document | None:
    """A small text, page or photo, as `doc` is. It is random, so that no cache answers for the service."""
    sentence = f"This is test {os.urandom(8).hex()}."
    if doc.media_type in ("application/xhtml+xml", "text/html"):
        content = Content(_PAGE.format(sentence).encode(), doc.media_type, "probe.html")
    elif doc.media_type.startswith("text/"):
        content = Content(sentence.encode(), doc.media_type, "probe.txt")
    elif is_photo(doc.media_type):
        from PIL import Image

        from corpusmill.enrichers.images import JPEG, to_jpeg

        noise = Image.frombytes("RGB", (_SIDE, _SIDE), os.urandom(3 * _SIDE * _SIDE))
        content = Content(to_jpeg(noise), JPEG, "probe.jpg")
    else:
        return None
    return doc.stand_in(PROBE_ID, content)
