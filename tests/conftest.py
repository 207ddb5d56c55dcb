import os

import pytest
from hypothesis import HealthCheck, settings

from corpusmill.flows import prefect_server
from support.command_line import CommandLine

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    for name in list(os.environ):
        if name.startswith(("CORPUSMILL_", "PREFECT_", "DASK_", "SENTRY_")):
            del os.environ[name]
    # Some test modules import Prefect while they are collected, before any fixture has run.
    os.environ["CORPUSMILL_HOME"] = str(config.cache.mkdir("home"))
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    prefect_server.quieten_prefect()


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if any test is skipped")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test has a home folder of its own."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("CORPUSMILL_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def prefect_address(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CORPUSMILL_HOME", str(tmp_path_factory.mktemp("prefect")))
        server = prefect_server.Server()
    try:
        yield server.wait()
    finally:
        server.stop()


@pytest.fixture
def prefect(prefect_address, monkeypatch):
    """Runs report to one real Prefect server, which spares each the seconds of starting its own."""
    monkeypatch.setenv("PREFECT_API_URL", prefect_address.url)
    monkeypatch.setenv("PREFECT_API_AUTH_STRING", prefect_address.auth)
    return prefect_address


@pytest.fixture
def cli(capfd):
    return CommandLine(capfd)
