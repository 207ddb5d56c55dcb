"""Plain text: an empty line separates paragraphs."""

import re

from corpusmill.document import Document
from corpusmill.formats.page import Article, paragraph

_PARAGRAPH_BREAK = re.compile(r"\n\s*\n|[\f\u2029]")


def read(doc: Document) -> Article:
    return Article(paragraphs(doc.text))


def paragraphs(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\v", "\n").replace("\x85", "\n")
    parts = (part.strip() for part in _PARAGRAPH_BREAK.split(text))
    return "".join([paragraph(part) for part in parts if part])
