"""Runs the TeX engine on strings, and reads the fixture files of tests/tex/fixtures."""

import re
from pathlib import Path

from lxml import etree

from corpusmill.tex import convert
from corpusmill.text import decode


def paper(source, files=None, bindings=None):
    """Convert, and check that the page is well-formed."""
    texts = {"main.tex": source, **(files or {})}
    data = {name: text if isinstance(text, bytes) else text.encode() for name, text in texts.items()}
    result = convert("main.tex", data, decode, bindings)
    etree.fromstring(result.xhtml.encode())
    return result


def outline(result):
    """The article without its routine markup, with formulas as TeX, and then the messages."""
    body = re.search(r'<article class="ltx_document">(.*)</article>', result.xhtml, re.DOTALL)[1]

    def formula(match):
        numbers = "".join(re.findall(r'ltx_tag_equation">([^<]*)', match[2]))
        return f"${match[1]}${numbers}"

    body = re.sub(r'<math [^>]*alttext="([^"]*)"(.*?)</math>', formula, body, flags=re.DOTALL)
    body = re.sub(
        r'<div class="ltx_para">|</div>|</p>| class="ltx_(?:p|tr|ref|item)"|ltx_text |ltx_', "", body
    )
    body = re.sub(r"[ \n]+", " ", body).strip()
    return "\n".join(
        [body, *(f"{m.severity}:{m.category}:{m.what} {m.details.split()[0]}" for m in result.messages)]
    )


def cases(path: Path):
    """Each case is `== title`, the source, `--` and the expected outline. `%% name` starts a further file."""
    for case in path.read_text(encoding="utf-8").split("\n== ")[1:]:
        title, _, rest = case.partition("\n")
        source, _, expected = rest.partition("\n--\n")
        main, *others = re.split(r"^%% (\S+)\n", source, flags=re.MULTILINE)
        yield title, main, dict(zip(others[::2], others[1::2], strict=True)), expected.strip()
