"""XHTML as CommonMark with pipe tables, footnotes and `$` formulas."""

import re
from urllib.parse import quote

from corpusmill.formats.markup import Element, name_of, text_of
from corpusmill.formats.prose import PlainText, indent

# Only what would be read as markup is escaped, so that "[3]" and "x_1" stay as they are.
_MARKUP = re.compile(
    r"[\\*`$]|_(?:(?<!\w_)|(?![^\W_]))|\](?=[(:])|\[(?=\^)|\^(?=\[)|<(?=\S|$)|&(?=#?\w+;)|~(?=~)"
)
_BLOCK_MARK = re.compile(r"(?=#{1,6}(?: |$)|>|[-+](?: |$)|(?:- ?){3,}$)|\d{1,9}(?=[.)](?: |$))")
_BACKTICKS = re.compile(r"`+")
# Characters that XML cannot hold stand for the ends of emphasis, until its neighbours are known.
_EMPHASIS = {"italic": ("\x01", "\x02"), "bold": ("\x03", "\x04")}
_SEAM = re.compile("\x02( ?)\x01|\x04( ?)\x03")
_EMPHASISED = re.compile("\x01[^\x02]*\x02|\x03[^\x04]*\x04")
_MAX_SPAN = 100


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in _BACKTICKS.findall(text))])


def _around(text: str, before: str, after: str) -> str:
    """Marks have to touch the words that they enclose."""
    words = text.strip()
    return text.replace(words, before + words + after, 1) if words else text


def _emphasis(match: re.Match[str]) -> str:
    """Asterisks, or tags where CommonMark would not read them, as between a letter and punctuation."""
    text, start, end = match.string, match.start(), match.end()
    words = _EMPHASISED.sub(_emphasis, match[0][1:-1])
    mark, tag = ("*", "em") if text[start] == "\x01" else ("**", "strong")
    edges = ((text[start - 1 : start], words[:1]), (text[end : end + 1], words[-1:]))
    follows_marks = text.endswith(("\x02", "\x04"), 0, start)
    if follows_marks or any(outer.isalnum() and not inner.isalnum() for outer, inner in edges):
        return f"<{tag}>{words}</{tag}>"
    return mark + words + mark


def _span(cell: Element, name: str) -> int:
    value = cell.get(name, "")
    return min(max(int(value[:9]), 1), _MAX_SPAN) if value.isdecimal() else 1


class Markdown(PlainText):
    def __init__(self, *, bibliography: bool = True) -> None:
        super().__init__(bibliography=bibliography)
        self._styles: set[str] = set()

    def render(self, xhtml: bytes) -> str:
        return _EMPHASISED.sub(_emphasis, _SEAM.sub(r"\1\2", super().render(xhtml)))

    def escape(self, text: str) -> str:
        return _MARKUP.sub(r"\\\g<0>", text) if _MARKUP.search(text) else text

    def paragraph(self, text: str) -> str:
        mark = _BLOCK_MARK.match(text)
        return f"{mark[0]}\\{text[mark.end() :]}" if mark else text

    def heading(self, text: str, element: Element) -> str:
        name = name_of(element)
        if name in ("dt", "h6"):  # A term, or the title of a theorem or the abstract.
            return text if "\x03" in text else _around(text, *_EMPHASIS["bold"])
        return f"{'#' * int(name[1])} {text}"

    def quote(self, blocks: list[str]) -> list[str]:
        return [indent("\n\n".join(blocks), "> ", "> ")] if blocks else []

    def verbatim(self, text: str) -> str:
        return f"{_fence(text, 3)}\n{text}\n{_fence(text, 3)}"

    def item(self, marker: str, label: str, text: str) -> str:
        if label:
            marker, text = "-", f"{self.paragraph(label)} {text}"
        return indent(text, f"{marker} ", " " * (len(marker) + 1))

    def table(self, rows: list[list[tuple[str, Element]]]) -> str:
        """Markdown has no spans: the places that a cell covers stay empty."""
        grid: list[dict[int, str]] = [{} for _ in rows]
        for number, row in enumerate(rows):
            column = 0
            for text, cell in row:
                while column in grid[number]:
                    column += 1
                for covered in grid[number : number + _span(cell, "rowspan")]:
                    covered.update(dict.fromkeys(range(column, column + _span(cell, "colspan")), ""))
                grid[number][column] = text.replace("|", "\\|")
        width = max(max(row) for row in grid) + 1
        lines = [[row.get(column, "") for column in range(width)] for row in grid]
        lines.insert(1, ["---"] * width)
        return "\n".join([f"| {' | '.join(line)} |" for line in lines])

    def note(self, text: str) -> str:
        mark = f"[^{len(self.notes) + 1}]"
        self.notes.append(f"{mark}: {text}")
        return mark

    def styled(self, kind: str, element: Element) -> str:
        if kind == "code" and element.find(".//{*}math") is None:
            text = text_of(element)
            padding = " " if "`" in text else ""
            return f"{_fence(text, 1)}{padding}{text}{padding}{_fence(text, 1)}" if text else " "
        if kind == "image":
            source, description = element.get("src"), self.escape(element.get("alt", ""))
            return f"![{description}]({_address(source)})" if source else ""
        if kind in self._styles:
            return self.content(element)
        self._styles.add(kind)
        text = self.content(element)
        self._styles.remove(kind)
        if kind == "script":
            return _around(text, f"<{name_of(element)}>", f"</{name_of(element)}>")
        if kind == "link" and not (target := element.get("href") or "#").startswith("#"):
            return _around(text, "[", f"]({_address(target)})")
        return _around(text, *_EMPHASIS.get(kind, ("", "")))


def _address(url: str) -> str:
    return quote(url, safe="%/:?#[]@!$&'*+,;=")
