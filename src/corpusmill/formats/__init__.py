"""Documents that are not TeX, as XHTML; and XHTML as text or Markdown."""

import re
from html import escape

from corpusmill.document import Document
from corpusmill.errors import Skip

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_BLANK_LINES = re.compile(r"\n\s*\n")


def to_xhtml(doc: Document) -> str:
    """The document as an XHTML page. Raises `Skip` for a media type that has no reader."""
    if doc.media_type != "text/plain":
        raise Skip("media_type", doc.media_type, f"xhtml does not read {doc.media_type}")
    paragraphs = [part.strip() for part in _BLANK_LINES.split(doc.text)]
    body = "".join(f'<p class="ltx_p">{escape(part, False)}</p>\n' for part in paragraphs if part)
    page = (
        '<html xmlns="http://www.w3.org/1999/xhtml"><head><title></title></head>\n'
        f'<body><article class="ltx_document">\n{body}</article></body></html>\n'
    )
    return _NOT_IN_XML.sub("", page)
