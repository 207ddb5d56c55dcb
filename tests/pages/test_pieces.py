import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.log import Log
from corpusmill.web.pages import charts, formatting
from corpusmill.web.pages.forms import read_options, write_options
from corpusmill.web.pages.logs import read_log
from corpusmill.web.pages.marking import pieces


@pytest.mark.parametrize(
    ("details", "place"),
    [
        ("src/main.tex:12 unknown", ("src/main.tex", 12)),
        ("my part.tex:3: unknown", ("src/my part.tex", 3)),
        ("The token is not defined.\n\tat main.tex; line 7 col 2", ("src/main.tex", 7)),
        ("other.tex:12 is not in the bundle", ("", 0)),
        ("at 12:30", ("", 0)),
    ],
)
def test_a_message_finds_its_line(details, place):
    [line] = read_log(
        f"Warning:undefined:\\x {details}\n", "src/main.tex", {"src/main.tex", "src/my part.tex"}
    )
    assert (line.file, line.number) == place


@given(st.lists(st.tuples(st.sampled_from(["info", "warning", "error"]), st.text(), st.text(), st.text())))
def test_a_log_is_read_back_with_the_reports_names(messages):
    log = Log()
    for message in messages:
        log.add(*message)
    assert {line[:3] for line in read_log(log.text)} == {message[:3] for message in log.messages}


@given(st.text(), st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30), st.sampled_from("ab"))))
def test_pieces_keep_the_text_and_cover_each_stretch(text, stretches):
    cut = list(pieces(text, stretches))
    assert "".join(piece for piece, _ in cut) == text
    covering = [
        sorted(name for start, end, name in stretches if start <= at < end) for at in range(len(text))
    ]
    assert [sorted(names) for piece, names in cut for _ in piece] == covering


@given(st.dictionaries(st.text("ab ."), st.none() | st.booleans() | st.integers(0, 9) | st.text("a\"'\n\\é")))
def test_options_are_read_as_they_were_shown(options):
    assert read_options(write_options(options), "any") == options


@given(st.lists(st.sets(st.integers(0, 20), min_size=1, max_size=3), max_size=12))
def test_in_a_graph_nothing_overlaps_and_prerequisites_are_to_the_left(picks):
    names = ["import", *(f"s{number}" for number in range(len(picks)))]
    needs = {names[at]: [names[pick % at] for pick in chosen] for at, chosen in enumerate(picks, 1)}
    graph = charts.graph(needs)
    nodes = {node.name: node for node in graph.nodes}
    assert len({(node.x, node.y) for node in graph.nodes}) == len(names)
    assert all(nodes[other].x + nodes[other].width < nodes[name].x for name in needs for other in needs[name])
    assert all(n.x + n.width <= graph.width and n.y + charts.NODE_HEIGHT <= graph.height for n in graph.nodes)


def test_one_failure_in_a_million_is_not_rounded_away():
    ok, fatal = charts.segments({"ok": 999_999, "fatal": 1, "error": 0})
    assert fatal.length >= 0.5 and ok.length + fatal.length == pytest.approx(100)
    assert [formatting.percent(count, 10**6) for count in (0, 1, 999_999)] == ["0%", "<0.1%", ">99.9%"]
