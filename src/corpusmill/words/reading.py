"""Read the words and sentences back from tokenised XHTML, without decoding it or building its tree."""

import re
from html import unescape

from corpusmill.text import decode

_UNPARSED = rb"!--.*?-->|!\[CDATA\[.*?\]\]>|\?.*?\?>"
_ATTRIBUTES = rb"""(?:[^>"']++|"[^"]*+"|'[^']*+')*+"""
_MAX_DEPTH = 4


def _span(name: bytes) -> bytes:
    return rb'span (?:id="[^"]*+" |)class="%b(?:">|(?: [^"]*+|)"[^>]*+(?<!/)>)' % name


def _content(depth: int) -> bytes:
    """What lies between a span's tags."""
    nested = rb"|<span\b%b(?:(?<=/)>|>%b</span>)" % (_ATTRIBUTES, _content(depth - 1)) if depth else b""
    return rb"[^<]*+(?:(?=</span>)|(?:(?:<(?:%b)|<(?!/?span\b)%b)[^<]*+)*+)" % (_UNPARSED, nested)


_OTHER_TAG = rb"/span\s*>|span\b%b(?<!/)>|math[\s/>]|\w++:math[\s/>]" % _ATTRIBUTES
_TOKEN = re.compile(
    rb"<(?:%b(%b)</span>|(%b)|%b)" % (_span(b"ltx_word"), _content(_MAX_DEPTH), _OTHER_TAG, _UNPARSED),
    re.DOTALL,
)
_COUNTED = re.compile(rb"<(?:%b|%b)" % (_span(b"ltx_(word|sentence)"), _UNPARSED), re.DOTALL)
_SENTENCE = re.compile(_span(b"ltx_sentence"))
_FORMULA = re.compile(rb'span\b[^>]* class="(?:ltx_Math|math)[ "]')
_MARKUP = re.compile(rb"<(?:%b|%b>)" % (_UNPARSED, _ATTRIBUTES), re.DOTALL)


def count(tei: bytes) -> tuple[int, int]:
    """The number of words and of sentences."""
    found = _COUNTED.findall(tei)
    return found.count(b"word"), found.count(b"sentence")


def phrases(tei: bytes) -> str:
    """A line for each run of words that no sentence's end or formula interrupts. A footnote has its own."""
    lines: list[bytes] = []
    words: list[bytes] = []
    enclosing: list[list[bytes] | None] = []  # For each open span: the words that it suspends, if any.
    for word, tag in _TOKEN.findall(tei):
        if word:
            words.append(word)
        elif tag.startswith(b"/"):
            if enclosing and (suspended := enclosing.pop()) is not None:
                lines.append(b" ".join(words))
                words = suspended
        elif _SENTENCE.match(tag):
            enclosing.append(words)
            words = []
        elif tag:
            is_span = tag.startswith(b"span")
            if is_span:
                enclosing.append(None)
            if words and (not is_span or _FORMULA.match(tag)):
                lines.append(b" ".join(words))
                words = []
    lines.append(b" ".join(words))
    return unescape(decode(_MARKUP.sub(b"", b"\n".join(filter(None, lines)))))
