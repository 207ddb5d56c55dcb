import shutil

import pytest

import corpusmill
from support.corpora import SAMPLE_SERVICES, Calls


@pytest.fixture
def services(tmp_path):
    """The sample services, registered from a copy that the test may edit."""
    (tmp_path / "code").mkdir()
    file = tmp_path / "code" / "mine.py"
    shutil.copy(SAMPLE_SERVICES, file)
    corpusmill.add_services(file)
    return file


@pytest.fixture
def calls(tmp_path, monkeypatch):
    return Calls(tmp_path / "calls", monkeypatch)
