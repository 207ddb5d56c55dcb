import pytest

import corpusmill
from corpusmill import UsageError
from corpusmill.registry import Registry

HEAD = "from corpusmill import aggregator, analyzer, converter\n"


def add(tmp_path, source, name="mine.py", encoding="utf-8"):
    (tmp_path / name).write_text(HEAD + source, encoding=encoding)
    return corpusmill.add_services(tmp_path / name)


def output_of(service, tmp_path):
    (tmp_path / "doc.txt").write_text("text")
    [doc] = corpusmill.try_service(service, tmp_path / "doc.txt")
    return doc.outcome.content.data.decode()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("x = 1", "has no function marked"),
        ("def broken(:", "SyntaxError"),
        ("\nimport not_installed", "line 3.*not_installed"),
        ("import os; os.abort()", "SIGABRT"),
        ("@converter(input='nothing')\ndef a(doc): ...", "unknown prerequisite.*'nothing'"),
        ("@converter(input='b')\ndef a(doc): ...\n@converter(input='a')\ndef b(doc): ...", "cycle"),
        ("@converter(name='import')\ndef a(doc): ...", "cannot name a service"),
        ("@converter(version=None)\ndef a(doc): ...", "declared wrongly.*version"),
        ("@converter(colour='red')\ndef a(doc): ...", "colour"),
        ("@analyzer(input='xhtml', xpath='//[')\ndef a(doc): ...", "XPath"),
        ("@analyzer(input='xhtml', accepts=['image/*'])\ndef a(doc): ...", "produces application/xhtml"),
        ("@analyzer(input='ngrams')\ndef a(doc): ...", "under `requires`"),
    ],
)
def test_a_wrong_service_is_refused_with_the_cause(tmp_path, source, cause):
    with pytest.raises(UsageError, match=cause):
        add(tmp_path, source)
    assert not Registry().registered


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_in_any_usual_encoding(tmp_path, encoding):
    add(tmp_path, "@converter()\r\ndef a(doc):\r\n    return 'café'\r\n", encoding=encoding)
    assert output_of("a", tmp_path) == "café"


def test_edits_to_the_file_and_its_neighbours_take_effect_and_a_copy_outlives_them(tmp_path):
    (tmp_path / "greeting.py").write_text("WORD = 'one'")
    add(tmp_path, "import greeting\n@converter()\ndef a(doc): return greeting.WORD")
    assert output_of("a", tmp_path) == "one"
    (tmp_path / "greeting.py").write_text("WORD = 'two'")
    assert output_of("a", tmp_path) == "two"
    (tmp_path / "greeting.py").unlink()
    (tmp_path / "mine.py").unlink()
    assert output_of("a", tmp_path) == "two"


def test_a_service_is_found_by_its_cortex_identifier_and_can_replace_a_built_in(tmp_path):
    add(
        tmp_path,
        "@converter(name='TeX to HTML')\ndef a(doc): return 'a'\n@converter()\ndef text(doc): return 'b'",
    )
    assert (output_of("tex_to_html_v0_1", tmp_path), output_of("text", tmp_path)) == ("a", "b")


def test_options_come_from_the_settings_and_the_environment(tmp_path, home, monkeypatch):
    add(tmp_path, "@converter(options={'a': 1, 'b': 2, 'c': 3})\ndef o(doc): return str(dict(doc.options))")
    (home / "corpusmill.toml").write_text("[options.o]\nb = 20\nc = 30\n")
    monkeypatch.setenv("CORPUSMILL_OPTIONS__O__C", "mine")
    assert output_of("o", tmp_path) == "{'a': 1, 'b': 20, 'c': 'mine'}"


def test_an_installed_entry_point_is_a_service(tmp_path, monkeypatch):
    from corpusmill import registry

    (tmp_path / "plug-1.dist-info").mkdir()
    (tmp_path / "plug-1.dist-info/METADATA").write_text("Name: plug\nVersion: 1\n")
    (tmp_path / "plug-1.dist-info/entry_points.txt").write_text("[corpusmill.services]\nplug = plugged_in\n")
    (tmp_path / "plugged_in.py").write_text(HEAD + "@converter()\ndef plugged(doc): return 'in'")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(registry, "installed", registry.installed.__wrapped__)
    assert output_of("plugged", tmp_path) == "in"


def test_a_decorator_takes_the_short_forms_of_a_signature(tmp_path):
    source = "@converter(version=0.2, output='html', requires='tei', max_size='5MB')\ndef a(doc): ..."
    [service] = add(tmp_path, source)
    assert (service.version, service.output, service.requires) == ("0.2", "text/html", ("tei",))
    assert service.max_size == 5_000_000
