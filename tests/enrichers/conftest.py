import pytest

from support.enriching import Endpoint


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("CORPUSMILL_HOME", str(tmp_path / "home"))


@pytest.fixture
def endpoint():
    with Endpoint() as server:
        yield server
