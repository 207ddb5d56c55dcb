from contextlib import ExitStack
from pathlib import Path

import pytest

from support.engine import StandInEngine
from support.outside import Gearmand, WebServer


@pytest.fixture(autouse=True)
def no_default_servers(tmp_path, monkeypatch):
    """No test may reach an engine or a job server that this machine happens to run."""
    monkeypatch.setenv("CORPUSMILL_CONTAINERS__ENGINE", f"unix://{tmp_path}/none.sock")
    monkeypatch.setenv("CORPUSMILL_GEARMAN__SERVERS", "[]")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack):
    return lambda *arguments: stack.enter_context(WebServer(*arguments))


@pytest.fixture
def gearmand(stack):
    return stack.enter_context(Gearmand())


@pytest.fixture
def start_engine(stack, monkeypatch):
    def start(program):
        engine = stack.enter_context(StandInEngine(program))
        monkeypatch.setenv("CORPUSMILL_CONTAINERS__ENGINE", engine.url)
        return engine

    return start


@pytest.fixture
def probe_pl():
    return str(Path(__file__).with_name("probe.pl"))
