"""The embedded converter: TeX through the project's engine, other formats through one library each."""

from corpusmill.decorators import converter
from corpusmill.document import Document
from corpusmill.text import decode


@converter(
    name="xhtml", version="0.1", input="import", output="application/xhtml+xml", code=["../tex", "../formats"]
)
def xhtml(doc: Document) -> str:
    """Convert TeX, PDF, DOCX, Markdown, HTML or plain text to XHTML with MathML."""
    if doc.media_type != "text/x-tex":
        from corpusmill.formats import to_xhtml

        return to_xhtml(doc)

    from corpusmill.tex import convert

    paper = convert(doc.name, doc.files, decode, doc.options.get("bindings") or {})
    for message in paper.messages:
        doc.log.add(message.severity, message.category, message.what, message.details)
    for name, value in paper.properties.items():
        doc.set_property(name, value)
    return paper.xhtml
