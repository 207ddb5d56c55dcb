"""The built-in services that make clean prose, for search and for training language models."""

from corpusmill import Document, converter

_CODE = ["../formats"]


def _keeps_bibliography(doc: Document) -> bool:
    import msgspec

    return msgspec.convert(doc.options.get("bibliography", True), bool, strict=False)


@converter(input="xhtml", output="text/plain", options={"bibliography": True}, code=_CODE)
def text(doc: Document) -> str:
    """Write the document as plain text, with formulas as TeX."""
    from corpusmill.formats.prose import PlainText

    return PlainText(bibliography=_keeps_bibliography(doc)).render(doc.data)


@converter(input="xhtml", output="text/markdown", options={"bibliography": True}, code=_CODE)
def markdown(doc: Document) -> str:
    """Write the document as Markdown, with formulas as TeX."""
    from corpusmill.formats.markdown_prose import Markdown

    return Markdown(bibliography=_keeps_bibliography(doc)).render(doc.data)
