"""Which files make an entry, and which is a bundle's main file."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.errors import UnavailableError
from corpusmill.sources import traits
from corpusmill.sources.reading import read_path
from support.sources import entries, outcomes, paper, stamps, write, zipped

PAPER = paper(body="\\begin{abstract}We show.\\end{abstract}\\section{Groups} Text.")
LONG = "\\section{More} " + "Words and words. " * 200
JPEG = b"\xff\xd8\xff\xe0"

MAIN_FILES = {
    "sample": ({"sample-sigconf.tex": paper("The Name of the Title is Hope", LONG)}, "z.tex"),
    "sample by title": ({"a.tex": paper("Formatting Instructions for Authors", LONG)}, "z.tex"),
    "written in the template": (
        {"z.tex": paper("", LONG, "letter"), "sample-sigconf.tex": PAPER, "sample.tex": paper("", LONG)},
        "sample-sigconf.tex",
    ),
    "figure": ({"a.tex": paper("", LONG, "standalone")}, "z.tex"),
    "drawing": ({"a.tex": paper("", "\\begin{tikzpicture}\\end{tikzpicture}")}, "z.tex"),
    "stub": ({"main.tex": paper("", "Hello."), "z.tex": paper(body=LONG * 2)}, "z.tex"),
    "supplement": ({"SI.tex": paper("Data", LONG)}, "z.tex"),
    "supplement by title": ({"main.tex": paper("Supplementary Material for: On Groups", LONG)}, "z.tex"),
    "letter": ({"cover_letter.tex": paper("", LONG), "b.tex": paper("", LONG, "letter")}, "z.tex"),
    "chapter": ({"a.tex": LONG.encode()}, "z.tex"),
    "subfile": ({"a.tex": b"\\documentclass[z.tex]{subfiles}\\begin{document}x\\end{document}"}, "z.tex"),
    "wrapper": ({"a.tex": b"\\def\\draft{1}\\input{z}"}, "z.tex"),
    "old version": ({"old/a.tex": paper("First Try", LONG)}, "z.tex"),
    "readme": (
        {"a.tex": paper("A"), "00README.XXX": b"z.tex toplevelfile\r\na.tex toplevelfile\r\n"},
        "a.tex",
    ),
    "readme json": (
        {"a.tex": b"x", "00README.json": b'{"sources":[{"filename":"a.tex","usage":"toplevel"}]}'},
        "a.tex",
    ),
    "ignored": ({"a.tex": paper("A"), "00README.XXX": b"z.tex ignore"}, "a.tex"),
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("case", MAIN_FILES)
def test_the_paper_is_the_main_file(case, packed, tmp_path):
    others, main = MAIN_FILES[case]
    files = {"z.tex": PAPER, **others}
    write(
        tmp_path, {"p.zip": zipped(files)} if packed else {f"p/{name}": data for name, data in files.items()}
    )
    [entry] = entries(tmp_path)
    assert (entry.id, entry.outcome.content.name) == ("p", main)
    assert entry.outcome.log.startswith("Info:main_file:") and main in entry.outcome.log


@pytest.mark.parametrize("name", ["a.ltx", "a.txt", "A.TEX", "paper"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("line_end", ["\r", "\r\n"])
def test_any_name_encoding_and_line_end_count(name, encoding, line_end, tmp_path):
    data = ("% é\n" + PAPER.decode()).replace("\n", line_end).encode(encoding)
    write(tmp_path, {f"p/{name}": data, "p/macros.tex": b"\\def\\x{y}", "p/README": b"Run latex."})
    content = outcomes(tmp_path)["p"].content
    assert (content.name, content.media_type, content.data) == (name, "text/x-tex", data)


LAYOUTS = {
    "cortex": ({"a/foo/foo.tex": b"x", "a/foo/fig/fig.tex": PAPER, "b/b.tex": b"y"}, {"a/foo", "b"}),
    "lone project": ({"2020/work/z.tex": PAPER}, {"2020/work"}),
    "src folder": ({"p/src/z.tex": paper(body="\\includegraphics{../f}"), "p/f.png": b""}, {"p"}),
    "flat": ({"f/a.tex": paper("A"), "f/b.tex": paper("B")}, {"f/a.tex", "f/b.tex"}),
    "same titles": ({"f/a.tex": PAPER, "f/b.tex": PAPER}, {"f/a.tex", "f/b.tex"}),
    "versions": ({"f/a.tex": PAPER, "f/a_v2.tex": PAPER}, {"f"}),
    "talks": (
        {"f/z.tex": PAPER, **{f"f/{n}.tex": paper(f"Week {n}", cls="beamer") for n in range(7)}},
        {f"f/{n}.tex" for n in (*range(7), "z")},
    ),
    "paper beside entries": ({"main.tex": PAPER, "e/e.tex": b"x"}, {"main.tex", "e"}),
    "downloads": (
        {"2101.00001": zipped({"a.tex": PAPER}), "2101.00002": PAPER},
        {"2101.00001", "2101.00002"},
    ),
    "snippets": ({"f/a.tex": b"$x$", "f/b.tex": b"$y$"}, {"f/a.tex", "f/b.tex"}),
    "photos": ({"f/1.JPG": JPEG, "f/2.jpg": JPEG, "f/z.tex": PAPER}, {"f/1.JPG", "f/2.jpg", "f/z.tex"}),
    "mixed": ({"z.tex": PAPER, "n.txt": b"n", "a/a.tex": b"x"}, {"z.tex", "n.txt", "a"}),
    "one file": ({"z.tex": PAPER}, {"z.tex"}),
    "source is a project": ({"z.tex": paper(body="\\input{c/1}"), "c/1.tex": b"x"}, {"corpus"}),
    "preamble apart": (
        {"p/z.tex": b"\\input{a}\\begin{document}x", "p/a.tex": b"\\documentclass{book}"},
        {"p"},
    ),
    "litter": ({".git/x": b"", "__MACOSX/a": b"", "._a.txt": b"", "Thumbs.db": b"", "a.txt": b""}, {"a.txt"}),
}


@pytest.mark.parametrize("case", LAYOUTS)
def test_entry_ids(case, tmp_path):
    files, ids = LAYOUTS[case]
    assert set(outcomes(write(tmp_path / "corpus", files))) == ids


def test_loose_papers_carry_the_files_that_they_share(tmp_path):
    files = {
        "a.tex": paper("A", "\\input{macros}"),
        "b.tex": paper("B", "\\input macros"),
        "c.tex": paper("C"),
    }
    write(tmp_path, {**files, "macros.tex": b"\\def\\x{1}", "a.aux": b""})
    assert {name: list(found.content.files or ()) for name, found in outcomes(tmp_path).items()} == {
        "a.tex": ["macros.tex"],
        "b.tex": ["macros.tex"],
        "c.tex": [],
    }
    [alone] = read_path(str(tmp_path / "a.tex"))
    assert (alone.id, list(alone.outcome.content.files)) == ("a.tex", ["macros.tex"])
    before = stamps(tmp_path)
    write(tmp_path, {"macros.tex": b"\\def\\x{22}"})
    assert [key for key, stamp in stamps(tmp_path).items() if stamp != before[key]] == ["a.tex", "b.tex"]


def test_a_second_listing_reads_no_tex(tmp_path, monkeypatch):
    before = stamps(write(tmp_path, {"p/z.tex": PAPER, "q/z.tex": PAPER}))
    monkeypatch.delattr(traits, "read")
    assert stamps(tmp_path) == before


def test_withdrawn_and_sourceless_bundles_say_so(tmp_path):
    notice = paper(body="This paper has been withdrawn by the authors.")
    write(tmp_path, {"a/a.tex": b"%auto-ignore\n", "b/b.tex": notice, "c/x.sty": b"", "c/fig1.eps": b""})
    assert {name: found.messages[-1][:3] for name, found in outcomes(tmp_path).items()} == {
        "a": ("skipped", "paper", "withdrawn"),
        "b": ("skipped", "paper", "withdrawn"),
        "c": ("fatal", "main_file", "no_source"),
    }


def test_links_pipes_and_odd_names(tmp_path):
    source = write(tmp_path / "s", {"d/a.txt": b"a", os.fsdecode(b"caf\xe9.txt"): b"c", "p/p.tex": PAPER})
    write(tmp_path, {"private.txt": b"private"})
    (source / "d/loop").symlink_to(source)
    (source / "out.txt").symlink_to(tmp_path / "private.txt")
    (source / "p/out.tex").symlink_to(tmp_path / "private.txt")
    os.mkfifo(source / "pipe.txt")
    found = outcomes(source)
    statuses = {name: outcome.status for name, outcome in found.items()}
    assert statuses == {"d/a.txt": "ok", "café.txt": "ok", "out.txt": "skipped", "p": "warning"}
    assert not found["p"].content.files and found["café.txt"].content.data == b"c"


def test_an_unreadable_subfolder_fails_the_listing(tmp_path, monkeypatch):
    write(tmp_path, {"a.txt": b"", "locked/b.txt": b""})
    scandir = os.scandir

    def refusing(path):
        if str(path).endswith("/locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    with pytest.raises(UnavailableError, match="locked cannot be used: Permission denied"):
        stamps(tmp_path)


def test_filters(tmp_path):
    write(tmp_path, {"a.TXT": b"123", "b.txt": b"1", "c.md": b"12", "d/e.txt": b"1234"})
    assert list(outcomes(tmp_path, extensions=("txt",), sort_by_size=True)) == ["b.txt", "a.TXT", "d/e.txt"]
    assert list(outcomes(tmp_path, recursive=False, minimum_size=2)) == ["a.TXT", "c.md"]
    assert outcomes(tmp_path, add_metadata=True)["d/e.txt"].properties == {
        "source:name": "e.txt",
        "source:uri": f"{tmp_path}/d/e.txt",
        "source:size": 4,
    }


@given(
    st.lists(
        st.sampled_from(
            [b"\\input", b"\\title{", b"{", b"}", b"%", b"\\verb|", b"\xff", b"a", b" ", b"\\import"]
        )
    )
)
def test_comments_never_count(pieces):
    text = b"".join(pieces)
    assert traits.scan(b"%" + text + b"\n\\input{x}").inputs == ["x"]
    assert traits.scan(b"x" + text).length <= len(text) + 1


def test_a_loose_paper_carries_what_it_inputs_from_above_but_not_from_beyond_the_source(tmp_path):
    files = {
        "secret.tex": b"Secret.",
        "source/macros.tex": b"\\input{more}",
        "source/more.tex": b"\\def\\x{y}",
        "source/2020/a.tex": paper("One", "\\input{../macros} \\input{../../secret}"),
        "source/2020/b.tex": paper("Two"),
    }
    found = outcomes(write(tmp_path, files) / "source")
    one, two = found["2020/a.tex"].content, found["2020/b.tex"].content
    assert (one.name, set(one.files)) == ("2020/a.tex", {"macros.tex", "more.tex"})
    assert (two.name, two.files) == ("b.tex", None)
