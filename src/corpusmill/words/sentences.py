"""Where the sentences of flat text start and end."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from corpusmill.words import abbreviations
from corpusmill.words.flat import (
    ASIDE,
    BLOCK,
    CLOSE,
    CLOSE_APART,
    FINAL_FORMULA,
    FORMULA,
    INVISIBLE,
    LINE_BREAK,
    OPEN,
    OPEN_APART,
    REFERENCE,
)

_OPENS, _CLOSES = OPEN + OPEN_APART, CLOSE + CLOSE_APART
_STOPS = f".!?…؟۔।॥։።၊។{FINAL_FORMULA}"
_WIDE_STOPS = "。！？｡"
_CLOSERS = rf"""[{_STOPS}{_WIDE_STOPS})\]"'”’»」』）{_CLOSES}{ASIDE}{INVISIBLE}{REFERENCE}]"""
_MARK = rf"{OPEN_APART}++[\d,–\[\] -]++{CLOSE_APART}"  # A citation or a note after the full stop.
_OPENERS = rf"""[\s(\["'“‘«„¿¡—–{_OPENS}{_CLOSES}{ASIDE}{LINE_BREAK}{INVISIBLE}{REFERENCE}]"""
_END = re.compile(
    rf"([{_STOPS}{_WIDE_STOPS}])(?:{_CLOSERS}|\s[»”]|{_MARK})*+(?=([\s{LINE_BREAK}]?){_OPENERS}*+(.?))"
)
_TEXT = re.compile(rf"[^{BLOCK} \t\r\n][^{BLOCK}]*+")
_LETTER = re.compile(r"[^\W_]")
_INLINE = re.compile(f"[{_OPENS}{_CLOSES}]")
_UNSEEN = re.compile(f"[{_OPENS}{_CLOSES}{INVISIBLE}{REFERENCE}]")
_XML_SPACE = " \t\r\n"
_CONTEXT = 32


def find(flat: str) -> Iterator[tuple[int, int]]:
    """The start and end of each sentence. Each has a word, and holds its inline elements whole."""
    for block in _TEXT.finditer(flat):
        text, offset = block[0], block.start()
        if not _LETTER.search(text):
            continue
        ends = [match.end() for match in _END.finditer(text) if _ends_sentence(text, match)]
        if ends and (OPEN in text or OPEN_APART in text):
            ends, barriers = _nest(text, ends)
        else:
            barriers = []
        start = 0
        for end, gap in sorted([(end, 0) for end in (*ends, len(text))] + [(at, 1) for at in barriers]):
            sentence = text[start:end].lstrip(_XML_SPACE)
            if sentence.startswith(REFERENCE):  # The space before it was a reference.
                sentence = sentence[1:]
            if _LETTER.search(sentence):
                first = offset + end - len(sentence)
                yield first, first + len(sentence.rstrip(_XML_SPACE))
            start = end + gap


def _ends_sentence(text: str, match: re.Match[str]) -> bool:
    stop, space, following = match.groups()
    if not following:
        return False
    if stop in _WIDE_STOPS:
        return True
    if not space:
        return stop == FINAL_FORMULA and following.isupper()
    if stop == FINAL_FORMULA:
        return following.isupper()
    if following.islower() and not "ა" <= following <= "ჿ":  # Georgian starts sentences in lower case.
        return False
    if not following.isalnum() and following not in (FORMULA, FINAL_FORMULA):
        return False
    if stop != ".":
        return True
    before = text[max(0, match.start() - _CONTEXT) : match.start()]
    after = text[match.start(3) : match.start(3) + _CONTEXT]
    before, after = _UNSEEN.sub("", before), _UNSEEN.sub("", after)
    return not abbreviations.continues(before, after, opens_block=match.start() <= _CONTEXT)


def _nest(text: str, ends: list[int]) -> tuple[list[int], list[int]]:
    """The ends that can stay, and the places of the tags that sentences must stop at.

    Spans cannot overlap. So an element with sentence ends inside either loses them, or gets an end
    at both of its edges: whichever makes fewer mistakes.
    """
    cuts = [0, *ends, len(text)]
    lost: set[int] = set()
    barriers: list[int] = []
    settled = 0
    for start, end in _elements(text):
        first, last = bisect_right(cuts, start), bisect_left(cuts, end + 1)
        if first >= last or start < settled:
            continue
        added = _divides(text, cuts[first - 1], start, cuts[first]) + _divides(
            text, cuts[last - 1], end, cuts[last]
        )
        if added <= last - first:
            barriers += (start, end)
        else:
            lost.update(cuts[first:last])
            settled = end
    return [end for end in ends if end not in lost], barriers


def _divides(text: str, start: int, place: int, end: int) -> bool:
    return bool(_LETTER.search(text, start, place) and _LETTER.search(text, place, end))


def _elements(text: str) -> list[tuple[int, int]]:
    """The places of each inline element's tags, outer elements first."""
    unclosed, elements = [], []
    for tag in _INLINE.finditer(text):
        if tag[0] in _OPENS:
            unclosed.append(tag.start())
        else:
            elements.append((unclosed.pop(), tag.start()))
    return sorted(elements)
