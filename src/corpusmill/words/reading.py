"""Read the words and sentences back from tokenised XHTML, without building its tree."""

import re
from html import unescape

_UNPARSED = r"!--.*?-->|!\[CDATA\[.*?\]\]>|\?.*?\?>"
_ATTRIBUTES = r"""(?:[^>"']++|"[^"]*+"|'[^']*+')*+"""
_MAX_DEPTH = 4


def _span(name: str) -> str:
    return rf'span(?: id="[^"]*+")?+ class="{name}(?: [^"]*+)?+"[^>]*+(?<!/)>'


def _content(depth: int) -> str:
    """What lies between a span's tags."""
    nested = rf"|<span\b{_ATTRIBUTES}(?:(?<=/)>|>{_content(depth - 1)}</span>)" if depth else ""
    return rf"[^<]*+(?:(?:<(?:{_UNPARSED})|<(?!/?span\b){nested})[^<]*+)*+"


_TOKEN = re.compile(
    rf"""<(?:{_span("ltx_word")}({_content(_MAX_DEPTH)})</span>
          |(/span\s*>|span\b{_ATTRIBUTES}(?<!/)>|(?:\w+:)?math[\s/>])
          |{_UNPARSED})""".replace("\n          ", ""),
    re.DOTALL,
)
_COUNTED = re.compile(rf"<(?:{_span('ltx_(word|sentence)')}|{_UNPARSED})", re.DOTALL)
_SENTENCE = re.compile(_span("ltx_sentence"))
_FORMULA = re.compile(r'span\b[^>]* class="(?:ltx_Math|math)[ "]')
_MARKUP = re.compile(rf"<(?:{_UNPARSED}|{_ATTRIBUTES}>)", re.DOTALL)


def count(tei: str) -> tuple[int, int]:
    """The number of words and of sentences."""
    found = _COUNTED.findall(tei)
    return found.count("word"), found.count("sentence")


def phrases(tei: str) -> list[list[str]]:
    """The runs of words that no sentence's end and no formula interrupts. A footnote has its own."""
    found: list[list[str]] = []
    words: list[str] = []
    enclosing: list[list[str] | None] = []  # For each open span: the words that it suspends, if any.
    for word, tag in _TOKEN.findall(tei):
        if word:
            if "<" in word or "&" in word:
                word = unescape(_MARKUP.sub("", word))
            words.append(word)
        elif tag.startswith("/"):
            if enclosing and (suspended := enclosing.pop()) is not None:
                found.append(words)
                words = suspended
        elif _SENTENCE.match(tag):
            enclosing.append(words)
            words = []
        elif tag:
            is_span = tag.startswith("span")
            if is_span:
                enclosing.append(None)
            if words and (not is_span or _FORMULA.match(tag)):
                found.append(words)
                words = []
    return [phrase for phrase in (*found, words) if phrase]
