"""Whatever comes in, a well-formed page comes out, with no fault in the engine and bounded work."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpusmill.tex import catalog
from corpusmill.tex.bindings import core, words
from corpusmill.tex.lexer import DOCUMENT, Source, prepared
from support.tex import paper

PACKAGES = ["algorithmic", "algorithm2e", "siunitx", "glossaries", "ngerman", "aastex", "amstex", "harvmac"]
ENVIRONMENTS = words("""
    document tabular align equation itemize figure abstract verbatim array proof cases x
""")
PUNCTUATION = [*"{{{}}}$&#^_~[]*<>\"'=-,1a %\n", "\n\n", "$$", "#1", "\\x", "2pt", "word ", "é\0"]
COMMANDS = sorted({*core.meanings, *(name for p in PACKAGES for name in catalog.package(p).meanings)})
pieces = st.one_of(
    st.sampled_from(PUNCTUATION),
    st.sampled_from(PUNCTUATION),
    st.sampled_from(COMMANDS).map("{} ".format),
    st.sampled_from([f"\\{edge}{{{name}}}" for edge in ("begin", "end") for name in ENVIRONMENTS]),
    st.sampled_from(PACKAGES).map("\\usepackage{{{}}}".format),
)


def faults(source):
    return [message for message in paper(source).messages if message.category == "internal"]


@settings(max_examples=200, deadline=None)
@given(st.lists(pieces, max_size=40))
def test_any_mix_of_commands(parts):
    assert not faults("\\makeatletter " + "".join(parts))


@settings(max_examples=100, deadline=None)
@given(st.binary(max_size=200) | st.text(max_size=200).map(str.encode))
def test_any_bytes(data):
    assert not faults(data)


@pytest.mark.parametrize("context", ["%s{1}{a}{b}", "$%s"])
def test_every_command_on_its_own(context):
    prefix = "\\makeatletter\\usepackage{algorithmic,siunitx,glossaries}"
    assert [name for name in COMMANDS if faults(prefix + context % (name + " "))] == []


@given(st.lists(st.sampled_from(PUNCTUATION), max_size=30), st.integers(0, 30))
def test_reading_again_gives_the_same_tokens(parts, count):
    def tokens(rewind_after):
        stack, read = [], []
        source = Source("a", prepared("".join(parts)), stack, None)
        while stack or source.position < len(source.text):
            if not stack:
                stack += source.advance(DOCUMENT)
                continue
            read.append(stack.pop())
            if len(read) == rewind_after:
                source.rewind()
        return read

    assert tokens(count) == tokens(None)


@pytest.mark.parametrize(
    "loop",
    words("""
    \\def\\a{\\a\\a}\\a \\def\\a{xx}\\loop\\edef\\a{\\a\\a}\\iftrue\\repeat \\def\\a{{\\a}}\\a
    \\def\\a{\\textbf{\\a}}\\a \\def\\a{\\footnote{\\a}}\\a \\def\\a{\\frac{\\a}{\\a}}$\\a$
    \\def\\a{\\begin{itemize}\\item\\a}\\a \\def\\a{\\begin{tabular}{l}\\a}\\a
    \\def\\a{\\csname\\a\\endcsname}\\a \\def\\a{\\number\\a}\\a \\def\\a#1{\\a{#1#1}}\\a{x}
    \\whiledo{1=1}{x} \\input{main} \\newcolumntype{x}{x}\\begin{tabular}{x}\\end{tabular}
"""),
)
def test_a_loop_is_stopped_and_the_text_after_it_is_kept(loop):
    result = paper(f"Before.\n\n{loop}\n\nAfter it.")
    assert "runaway" in {message.category for message in result.messages}
    assert "After it." in result.xhtml
    assert len(result.xhtml) < 3_000_000


@pytest.mark.parametrize(
    ("opening", "closing"),
    [("{", "}"), ("\\emph{", "}"), ("\\underline{", "}"), ("\\begin{quote}", "\\end{quote}")],
)
def test_deep_nesting_keeps_its_text(opening, closing):
    assert "inside" in paper(opening * 2000 + "inside" + closing * 2000).xhtml
