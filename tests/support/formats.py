"""Small documents in each format, made on the spot."""

import io
import zipfile

from lxml import etree

from corpusmill.document import Document, Surroundings
from corpusmill.formats import to_xhtml
from corpusmill.formats.markdown_prose import Markdown
from corpusmill.formats.prose import PlainText
from corpusmill.model import Content

NAMESPACES = {"h": "http://www.w3.org/1999/xhtml", "m": "http://www.w3.org/1998/Math/MathML"}


def document(data, media_type, name="paper", files=None, **options):
    data = data.encode() if isinstance(data, str) else data
    return Document("paper", Content(data, media_type, name, files), surroundings=Surroundings(options))


class Page:
    """A converted document. Making one checks that its page is well-formed."""

    def __init__(self, doc, convert=to_xhtml):
        self.doc, self.xhtml = doc, convert(doc)
        self.root = etree.fromstring(self.xhtml.encode())
        self.text = PlainText().render(self.xhtml.encode())
        self.markdown = Markdown().render(self.xhtml.encode())
        self.paragraphs = self.text.strip().split("\n\n")
        self.messages = [message[:3] for message in doc.log.messages]

    def find(self, path):
        return self.root.xpath(path, namespaces=NAMESPACES)


def page(data, media_type):
    return Page(document(data, media_type))


def pdf(pages, info="", trailer=""):
    """Each page is a list of lines: (x, y, text), with a size and "bold" as wanted, or drawing commands."""
    fonts = " ".join(
        f"/{key} <</Type/Font/Subtype/Type1/BaseFont/{name}/Encoding/WinAnsiEncoding>>"
        for key, name in [("plain", "Helvetica"), ("bold", "Helvetica-Bold")]
    )
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        f"<<{info}>>",
    ]
    for lines in pages:
        stream = "\n".join(line if isinstance(line, str) else _printed(*line) for line in lines)
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {len(objects) + 2} 0 R"
            f"/Resources<</Font<<{fonts}>>>>>>"
        )
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
    body, offsets = "%PDF-1.4\n", ""
    for number, text in enumerate(objects, 1):
        offsets += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{text}\nendobj\n"
    size = len(objects) + 1
    return (
        f"{body}xref\n0 {size}\n0000000000 65535 f \n{offsets}"
        f"trailer <</Root 1 0 R/Info 3 0 R/Size {size}{trailer}>>\nstartxref\n{len(body)}\n%%EOF"
    ).encode("cp1252")


def _printed(x, y, text, size=10, font="plain"):
    return f"BT /{font} {size} Tf {x} {y} Td ({text}) Tj ET"


_WORD = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
)
_RELATIONS = (
    '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
    '<Relationship Id="a" '
    'Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument" '
    'Target="word/document.xml"/></Relationships>'
)


def word_part(root, content):
    return f"<w:{root} {_WORD}>{content}</w:{root}>"


def docx(body, parts=None):
    styles = "".join(
        f'<w:style w:type="paragraph" w:styleId="{name.replace(" ", "")}"><w:name w:val="{name}"/></w:style>'
        for name in ["Title", "heading 1", "heading 2"]
    )
    files = {
        "_rels/.rels": _RELATIONS,
        "word/_rels/document.xml.rels": "<Relationships/>",
        "word/document.xml": word_part("document", f"<w:body>{body}</w:body>"),
        "word/styles.xml": word_part("styles", styles),
        **(parts or {}),
    }
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return file.getvalue()
