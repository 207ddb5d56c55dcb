import pytest

from support.outside import WebServer


@pytest.fixture
def endpoint():
    with WebServer(lambda request: {"labels": [{"label": "cat", "confidence": 0.9}]}) as server:
        yield server
