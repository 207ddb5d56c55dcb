"""Textract. Its immediate calls take one page, so a PDF or a TIFF is sent a page at a time."""

import threading
from collections.abc import Iterable, Iterator
from typing import Any

from PIL import Image

from corpusmill.document import Document
from corpusmill.enrichers import images
from corpusmill.enrichers.aws.account import Account, Reply
from corpusmill.enrichers.aws.rekognition import box
from corpusmill.enrichers.findings import Findings, Label, Tag
from corpusmill.errors import DocumentError

MAX_BYTES = 5_000_000
MAX_SIDE = 10_000
DOTS_PER_INCH = 200

_PAGED = ("application/pdf", "image/tiff")
_pdfium = threading.Lock()
"""PDFium may be used by one thread at a time."""


def document_text(aws: Account, doc: Document) -> Findings:
    return _read(aws, doc, "detect_document_text")


def document_analyze(aws: Account, doc: Document) -> Findings:
    return _read(aws, doc, "analyze_document", FeatureTypes=doc.options["features"])


def _read(aws: Account, doc: Document, operation: str, **request: Any) -> Findings:
    replies = [
        aws.ask(doc, f"textract.{operation}", "Blocks", Document={"Bytes": scan}, **request)
        for scan in _scans(doc)
    ]
    tags = [tag for number, reply in enumerate(replies, 1) for tag in _tags(reply["Blocks"], number)]
    labels = [Label(tag.label, tag.confidence) for tag in tags if tag.kind == "line"]
    return Findings(labels=labels, tags=tags, raw=replies[0] if len(replies) == 1 else replies)


def _scans(doc: Document) -> Iterable[bytes]:
    if doc.media_type not in _PAGED:
        return [images.for_provider(doc, MAX_BYTES, MAX_SIDE)]
    pages = _pdf_pages(doc.data) if doc.media_type == "application/pdf" else images.open_pages(doc.data)
    return (images.within_limits(page, MAX_BYTES, MAX_SIDE) for page in pages)


def _tags(blocks: list[Reply], page: int) -> Iterator[Tag]:
    by_id = {block["Id"]: block for block in blocks}

    def related(block: Reply, relation: str) -> list[Reply]:
        groups = block.get("Relationships", [])
        return [by_id[other] for group in groups if group["Type"] == relation for other in group["Ids"]]

    def words(block: Reply) -> str:
        return " ".join(
            part.get("Text") or part.get("SelectionStatus", "") for part in related(block, "CHILD")
        )

    for block in blocks:
        reference = ""
        if block["BlockType"] == "LINE":
            kind, text = "line", block["Text"]
        elif block["BlockType"] == "CELL":
            kind, text, reference = "cell", words(block), f"R{block['RowIndex']}C{block['ColumnIndex']}"
        elif "KEY" in block.get("EntityTypes", ()):
            kind, text, reference = "field", " ".join(map(words, related(block, "VALUE"))), words(block)
        else:
            continue
        place = box(block["Geometry"]["BoundingBox"])
        yield Tag(text, block["Confidence"] / 100, kind, place, page=page, reference=reference)


def _pdf_pages(data: bytes) -> Iterator[Image.Image]:
    import pypdfium2

    try:
        with _pdfium:
            pdf = pypdfium2.PdfDocument(data)
            pdf.init_forms()
            count = len(pdf)
        try:
            for number in range(count):
                with _pdfium:
                    page = pdf[number]
                    bitmap = page.render(scale=min(DOTS_PER_INCH / 72, MAX_SIDE / max(page.get_size())))
                    picture = bitmap.to_pil().convert("RGB")
                    bitmap.close()
                    page.close()
                yield picture
        finally:
            with _pdfium:
                pdf.close()
    except pypdfium2.PdfiumError as error:
        raise DocumentError("pdf", "unreadable", str(error)) from error
