import os
from contextlib import closing

import pytest

import corpusmill
from support.disturbing import SLOTS, Job, outcome


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory, prefect_address):
    folder = tmp_path_factory.mktemp("undisturbed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CORPUSMILL_HOME", str(folder / "home"))
        patch.setenv("PREFECT_API_URL", prefect_address.url)
        patch.setenv("PREFECT_API_AUTH_STRING", prefect_address.auth)
        job = Job(folder, patch, seed=0)
        report = corpusmill.run(job.source, services=["tally"], workers=SLOTS)
        assert [report["services"]["shout"][status] for status in ("ok", "warning", "fatal")] == [60, 15, 5]
        return outcome()


@pytest.fixture
def job(request, tmp_path, monkeypatch, undisturbed, prefect):
    """Its random points follow from the test's name, and from FAULT_SEED if that is set."""
    with closing(Job(tmp_path, monkeypatch, request.node.name + os.environ.get("FAULT_SEED", ""))) as made:
        yield made
