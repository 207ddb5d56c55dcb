"""The text of a UIMA XMI document."""

from corpusmill.document import Document
from corpusmill.errors import Skip
from corpusmill.formats.page import Article
from corpusmill.formats.plain import paragraphs
from corpusmill.uima.documents import read_input, title_of


def read(doc: Document) -> Article:
    view = read_input(doc)
    if view.text is None:
        raise Skip("content", "no_text", f"{doc.name} holds no text")
    language = "" if view.language == "x-unspecified" else view.language
    if language:
        doc.set_property("language", language)
    return Article(paragraphs(view.text), title_of(view) or "", language=language)
