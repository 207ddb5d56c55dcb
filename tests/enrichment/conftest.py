import pytest

from support.labelling import Shelf


@pytest.fixture
def shelf():
    return Shelf()
