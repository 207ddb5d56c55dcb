"""An XML document's text, ready to be written back as UTF-8."""

import re

from corpusmill.text import decode

_DECLARED = re.compile(r"""(<\?xml[^>]*?\sencoding\s*=\s*["'])([\w.:-]+)""")


def xml_text(data: bytes) -> str:
    declaration = _DECLARED.match(data[:200].decode("latin-1"))
    return declare_utf8(decode(data, declaration[2] if declaration else None))


def declare_utf8(text: str) -> str:
    declaration = _DECLARED.match(text)
    if declaration and declaration[2].lower() != "utf-8":
        return f"{declaration[1]}UTF-8{text[declaration.end() :]}"
    return text
