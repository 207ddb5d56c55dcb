"""LaTeX to XHTML with MathML: paragraphs, sections and formulas."""

import re
from collections.abc import Callable, Mapping
from html import escape
from typing import Any, NamedTuple

from math_core import LatexError, LatexToMathML


class Message(NamedTuple):
    severity: str
    category: str
    what: str
    details: str


class Paper(NamedTuple):
    xhtml: str
    properties: dict[str, Any]
    messages: list[Message]


def convert(main: str, files: Mapping[str, bytes], decode: Callable[..., str], bindings: Any = None) -> Paper:
    text = re.sub(r"(?<!\\)%.*|[\x00-\x08\x0b-\x1f\ufffe\uffff]", "", decode(files[main]))
    title = re.search(r"\\title\{([^{}]*)\}", text)
    formulas, messages, body = LatexToMathML(xml_namespace=True, fancy_error=False), [], []
    for paragraph in re.split(r"\n\s*\n", text.split("\\begin{document}")[-1]):
        html = ""
        for index, part in enumerate(re.split(r"\$+([^$]+)\$+", paragraph)):
            if index % 2 == 0:
                html += escape(re.sub(r"\\(?:begin|end|label)\{.*?\}|\\[A-Za-z]+|[{}]", "", part))
                continue
            try:
                math = formulas.convert_with_local_state(part, displaystyle=False)
                html += math.replace("&ApplyFunction;", "\u2061").replace("<math", f'<math alttext="{escape(part)}"', 1)
            except LatexError as error:
                messages.append(Message("warning", "math", "unconverted", f"{main}:1 {error}"))
        body.append(f'<div class="ltx_para"><p class="ltx_p">{html}</p></div>')
    page = (
        '<?xml version="1.0" encoding="UTF-8"?>\n<html xmlns="http://www.w3.org/1999/xhtml"><head><title>'
        f'{escape(title[1]) if title else ""}</title></head><body><article class="ltx_document">{"".join(body)}'
        "</article></body></html>"
    )
    return Paper(page, {"title": title[1]} if title else {}, messages)
