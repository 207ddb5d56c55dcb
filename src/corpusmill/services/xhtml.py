"""The embedded converter: TeX through the project's engine, other formats through one library each."""

from functools import lru_cache
from typing import TYPE_CHECKING

from corpusmill.decorators import converter
from corpusmill.document import Document
from corpusmill.errors import UnavailableError
from corpusmill.formats import programs, to_xhtml
from corpusmill.text import decode

if TYPE_CHECKING:
    from corpusmill.tex import UserBindings


@converter(
    name="xhtml",
    version="0.1",
    input="import",
    output="application/xhtml+xml",
    code=["../tex", "../formats", "../uima"],
    depends_on=programs.versions,
    options={"engine": "builtin", "fallback": "none", "fallback_timeout": programs.FALLBACK_SECONDS},
    file_options=["bindings"],
)
def xhtml(doc: Document) -> str:
    """Convert TeX, PDF, DOCX, Markdown, HTML or plain text to XHTML with MathML."""
    return programs.convert(doc, _builtin)


def _builtin(doc: Document) -> str:
    if doc.media_type != "text/x-tex":
        return to_xhtml(doc)

    from corpusmill.tex import convert

    bindings = _bindings(tuple(doc.options.get("bindings", {}).items()))
    paper = convert(doc.name, doc.files, decode, bindings)
    for message in paper.messages:
        doc.log.add(message.severity, message.category, message.what, message.details, times=message.times)
    for name, value in paper.properties.items():
        doc.set_property(name, value)
    return paper.xhtml


@lru_cache(maxsize=1)
def _bindings(files: tuple[tuple[str, str], ...]) -> "UserBindings":
    from corpusmill.tex import BindingError, UserBindings

    try:
        return UserBindings(dict(files))
    except BindingError as error:
        # No document is at fault, so they all stay queued.
        raise UnavailableError(str(error)) from error
