import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill import errors, log
from corpusmill.log import Log


def parsed(text):
    result = Log()
    result.parse(text)
    return result


def test_reads_cortex_lines():
    result = parsed(
        "Warning:undefined:\\foo at line 3\r\n\tand more\n\nchatter\n\tignored\n"
        "WARN:undefined:\\foo\nError:expected:a:b details\nStrange:x:y\n"
    )
    assert result.messages == (
        ("warning", "undefined", "\\foo", 2),
        ("error", "expected", "a:b", 1),
        ("info", "x", "y", 1),
    )
    assert result.text.startswith("Warning:undefined:\\foo at line 3\n\tand more\nWarning:")
    assert result.status == "error"


def test_a_flood_is_cut_but_counted_and_keeps_the_fatal_line():
    flood = Log()
    for number in range(50_000):
        flood.add("warning", f"kind{number % 150}", f"what{number}")
    flood.add("fatal", "exception", "ValueError", "the cause")
    assert sum(count for severity, _, _, count in flood.messages if severity == "warning") == 50_000
    assert len(flood.text.splitlines()) == log.MAX_LINES_PER_SEVERITY + 2
    assert "Fatal:exception:ValueError the cause" in flood.text


@given(st.lists(st.tuples(st.sampled_from(log.SEVERITIES), st.text(), st.text(), st.text()), max_size=8))
def test_what_is_written_reads_back_the_same(messages):
    written = Log()
    for message in messages:
        written.add(*message)
    assert parsed(written.text).messages == written.messages


@given(st.text(st.characters()))
def test_any_text_gives_a_storable_log(text):
    stored = parsed(f"Error:a:b {text}").text
    assert b"\0" not in stored.encode()


@pytest.mark.parametrize("kind", [kind for kind in vars(errors).values() if isinstance(kind, type)])
def test_errors_cross_processes(kind):
    error = kind("a", "b", "c") if issubclass(kind, errors.DocumentError) else kind("cause")
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy)) == (kind, str(error))
