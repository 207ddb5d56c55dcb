from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.errors import DocumentError
from corpusmill.formats import XHTML
from corpusmill.services.prose import markdown, text
from corpusmill.services.xhtml import xhtml
from support.formats import document, page

PAPER = """\
<html xmlns="http://www.w3.org/1999/xhtml"><head><title>Twice</title></head><body>
<h2 class="ltx_title"><span class="ltx_tag">1 </span>Laws</h2>
<p>Let <math alttext="x_1%&#10;+y"><mi>x</mi></math> be <em>small</em>
<span class="ltx_ERROR">\\odd</span><a href="#b">[3]</a>.<span class="ltx_note">\
<sup class="ltx_note_mark">1</sup>\
<span class="ltx_note_content">Very.</span></span><span class="ltx_picture">draw</span></p>
<table class="ltx_equationgroup"><tbody><tr><td><math alttext="\\displaystyle a"/></td>
<td><math alttext="\\displaystyle=b"/></td><td class="ltx_eqn_eqno">(1)</td></tr></tbody></table>
<ol><li><span class="ltx_tag ltx_tag_item">(a)</span><p>One</p></li></ol>
<table><tr><td rowspan="2">r</td><td colspan="2">a|b</td></tr><tr><td>1</td><td>2</td></tr></table>
<section class="ltx_bibliography"><p>A book.</p></section>
</body></html>
"""


def test_text():
    assert text(document(PAPER, XHTML)).split("\n\n") == [
        "1 Laws",
        "Let $x_1+y$ be small [3].",
        "$$a =b \\tag{1}$$",
        "(a) One",
        "r\ta|b\n1\t2",
        "A book.",
        "Very.\n",
    ]


def test_markdown():
    assert markdown(document(PAPER, XHTML)).split("\n\n") == [
        "## 1 Laws",
        "Let $x_1+y$ be *small* [3].[^1]",
        "$$a =b \\tag{1}$$",
        "- (a) One",
        "| r | a\\|b |  |\n| --- | --- | --- |\n|  | 1 | 2 |",
        "A book.",
        "[^1]: Very.\n",
    ]


@pytest.mark.parametrize("service", [text, markdown])
@pytest.mark.parametrize("value", [False, "false"])
def test_the_bibliography_can_be_left_out(service, value):
    output = service(document(PAPER, XHTML, bibliography=value))
    assert "Laws" in output
    assert "A book." not in output


def test_neighbouring_formulas_stay_apart():
    assert text(document('<p><math alttext="a"/><math alttext="b"/>.</p>', XHTML)) == "$a$ $b$.\n"


def test_malformed_input_names_the_place():
    with pytest.raises(DocumentError, match=r"xhtml:malformed .*line 1"):
        text(document("<p>", XHTML))


@given(st.text("ab1 *_`$[]()<>#-+.|\\&;^:~!=", min_size=1, max_size=30).filter(str.strip))
def test_text_stays_text_when_the_markdown_is_read(words):
    written = markdown(document(f"<p>{escape(words)}</p>", XHTML))
    assert page(written, "text/markdown").paragraphs == [" ".join(words.split())]


def from_tex(service, body):
    source = f"\\documentclass{{article}}\\begin{{document}}{body}\\end{{document}}"
    return service(document(xhtml(document(source, "text/x-tex")), XHTML)).strip().split("\n\n")


def test_the_code_of_a_listing_is_kept():
    body = "\\begin{lstlisting}\nif a:\n    b\n\\end{lstlisting}"
    assert from_tex(text, body) == ["if a:\n    b"]
    assert from_tex(markdown, body) == ["```\nif a:\n    b\n```"]


def test_each_row_of_an_alignment_keeps_its_number():
    body = r"\begin{align}a&=\begin{array}{cc}1&2\\3&4\end{array}\\&=c\&\notag\\d&=e\tag{x}\end{align}"
    assert from_tex(text, body) == [
        r"$$a =\begin{array}{cc} 1 & 2 \\ 3 & 4 \end{array} \tag{1}$$",
        r"$$=c\&$$",
        r"$$d =e \tag{x}$$",
    ]


def test_an_alignment_without_numbers_stays_whole():
    assert from_tex(text, r"\begin{align*}a&=b\\&=c\end{align*}") == [
        r"$$\begin{aligned} a & =b \\ & =c \end{aligned}$$"
    ]


def test_authors_stay_apart():
    assert from_tex(text, r"\author{Ann One \and Bo Two}\maketitle") == ["Ann One", "Bo Two"]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<i>a </i><em>b</em><i>. c</i>", "*a b. c*"),
        ("a<i>, b</i>", "a<em>, b</em>"),
        ("<b>a:</b>b", "<strong>a:</strong>b"),
        ("<b>a</b><i>b</i> <b><i>c</i></b>", "**a**<em>b</em> ***c***"),
    ],
)
def test_emphasis_is_written_so_that_it_is_read(markup, expected):
    assert markdown(document(f"<p>{markup}</p>", XHTML)) == expected + "\n"
