import pytest

from support.enriching import Endpoint


@pytest.fixture
def endpoint():
    with Endpoint() as server:
        yield server
