import pytest

from corpusmill import UsageError
from corpusmill.settings import RunSettings, parse_size


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_environment_outranks_a_file_in_any_encoding(home, monkeypatch, encoding):
    (home / "corpusmill.toml").write_text(
        "# café\r\n[run]\r\nworkers = 3\r\ntimeout = 5\r\n", encoding=encoding
    )
    monkeypatch.setenv("CORPUSMILL_RUN__TIMEOUT", "7.5")
    monkeypatch.setenv("CORPUSMILL_RUN__SERVICES", '["text"]')
    assert RunSettings.load() == RunSettings(workers=3, timeout=7.5, services=("text",))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("timeout = 5", "'timeout' .* is no section"),
        ("[Run]\ntimeout = 5", "'Run' .* lower case"),
        ("[run]\ntime_out = 5", "time_out.*It has: services"),
        ("[run]\ntimeout = 'long'", "Expected `float`"),
        ("[run\n", "not valid TOML"),
    ],
)
def test_a_mistake_is_named_and_never_ignored(home, text, cause):
    (home / "corpusmill.toml").write_text(text)
    with pytest.raises(UsageError, match=cause):
        RunSettings.load()


@pytest.mark.parametrize(("text", "size"), [("2GB", 2 * 10**9), ("1.5 mib", 1572864), ("3k", 3000), (12, 12)])
def test_sizes(text, size):
    assert parse_size(text) == size
