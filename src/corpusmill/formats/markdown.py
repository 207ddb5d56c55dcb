"""Markdown, through markdown-it-py: CommonMark with tables, footnotes, formulas and front matter."""

import re
from functools import cache
from typing import Any

import yaml
from markdown_it import MarkdownIt
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from corpusmill.document import Document
from corpusmill.errors import DocumentError
from corpusmill.formats.html import read_markup
from corpusmill.formats.page import Article

MAX_NESTING = 100
_FRONT_MATTER = re.compile(r"---[ \t]*\n(?=\S)(.*?\n)(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING}).enable(["table", "strikethrough"])
    # As in pandoc, a dollar beside a space or a digit is money: "from $5 to $10".
    parser.use(
        dollarmath_plugin,
        allow_space=False,
        allow_digits=False,
        allow_labels=False,
        allow_blank_lines=False,
        double_inline=True,
    )
    return parser.use(amsmath_plugin).use(footnote_plugin)


def read(doc: Document) -> Article:
    fields, text = _split_front_matter(doc.text.replace("\r\n", "\n").replace("\r", "\n"))
    parser, notes = _parser(), dict[str, Any]()
    tokens = parser.parse(text, notes)
    # The parser drops what lies deeper, in silence.
    if any(token.level >= MAX_NESTING - 1 for token in tokens):
        raise DocumentError("limit", "nesting", f"Quotes or lists are nested over {MAX_NESTING} levels deep")
    body = parser.renderer.render(tokens, parser.options, notes)
    return read_markup(doc, f'<body><header id="title-block-header">{_title_block(fields)}</header>{body}')


def _title_block(fields: dict[str, Any]) -> str:
    parser, parts = _parser(), []
    if isinstance(title := fields.get("title"), str):
        parts.append(f'<h1 class="title">{parser.renderInline(title)}</h1>')
    for name in _authors(fields.get("author") or fields.get("authors")):
        parts.append(f'<p class="author">{parser.renderInline(name)}</p>')
    if isinstance(abstract := fields.get("abstract"), str):
        parts.append(f'<div class="abstract">{parser.render(abstract)}</div>')
    return "".join(parts)


def _split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Lines between two rules are front matter only if they are a YAML mapping. Otherwise they are text."""
    if match := _FRONT_MATTER.match(text):
        try:
            fields = yaml.load(match[1], yaml.BaseLoader)  # Every value stays a string: "1984", "No".
        except yaml.YAMLError:
            return {}, text
        if isinstance(fields, dict):
            return {key.lower(): value for key, value in fields.items()}, text[match.end() :]
    return {}, text


def _authors(value: object) -> list[str]:
    entries = value if isinstance(value, list) else [value]
    found = [entry.get("name") if isinstance(entry, dict) else entry for entry in entries]
    return [name for name in found if isinstance(name, str)]
