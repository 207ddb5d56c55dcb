import shutil

import pytest

import corpusmill
from corpusmill.api import background
from corpusmill.web.app import create_app
from support.corpora import SAMPLE_SERVICES, write_files
from support.web import client_for

DOCUMENTS = {
    "a.txt": "Plain words.",
    "deep/b é.txt": "warning math undefined",
    "c.txt": "error math broken\n<script>alert(1)</script>",
    "d.txt": "warning math undefined",
}


@pytest.fixture(scope="session")
def finished_home(tmp_path_factory, prefect_address):
    folder = tmp_path_factory.mktemp("finished")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CORPUSMILL_HOME", str(folder / "home"))
        patch.setenv("PREFECT_API_URL", prefect_address.url)
        patch.setenv("PREFECT_API_AUTH_STRING", prefect_address.auth)
        corpusmill.add_services(SAMPLE_SERVICES)
        source = write_files(folder / "notes", DOCUMENTS)
        corpusmill.run(source, services=["length", "wordcount", "ngrams"], workers=1)
    return folder / "home"


@pytest.fixture(autouse=True)
def no_job_outlives_its_test(home):
    yield
    background.cancel_all()


@pytest.fixture
def notes(finished_home, home):
    """The corpus `notes`, after run 1, in this test's own home folder."""
    shutil.copytree(finished_home, home, dirs_exist_ok=True)


@pytest.fixture(scope="session")
def app():
    return create_app()


@pytest.fixture
def api(app):
    """Gives a client for a role, whose paths start below /api/v1."""

    def client(role):
        made = client_for(role, app)
        made.base_url = made.base_url.join("/api/v1")
        return made

    return client
