"""Documents that are not TeX, as XHTML; XHTML as prose; and the outside converters."""

from importlib import import_module

from corpusmill.document import Document
from corpusmill.errors import DocumentError, Skip

TEX = "text/x-tex"
XHTML = "application/xhtml+xml"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"

_READERS = {
    "text/plain": "plain",
    "text/markdown": "markdown",
    "text/html": "html",
    XHTML: "html",
    DOCX: "docx",
    "application/pdf": "pdf",
    "application/vnd.xmi+xml": "xmi",
}


def to_xhtml(doc: Document) -> str:
    """The document as an XHTML page. Raises `Skip` for a media type that has no reader."""
    from corpusmill.formats.page import publish

    if doc.media_type not in _READERS:
        raise Skip("media_type", doc.media_type, f"xhtml reads {', '.join([TEX, *_READERS])}")
    try:
        return publish(doc, import_module(f"{__name__}.{_READERS[doc.media_type]}").read(doc))
    except RecursionError as error:
        raise DocumentError("limit", "nesting", "Its markup is nested hundreds of levels deep") from error
