import shutil
import socket
import subprocess
import sys
import threading
from functools import partial

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

import corpusmill
from corpusmill.api import background, users
from corpusmill.web.app import create_app
from support.corpora import write_files
from support.pages import PAGE_SERVICES, PAPERS, Visitor
from support.web import PATIENCE

BROWSER_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="session")
def home_with_papers(tmp_path_factory, prefect_address):
    folder = tmp_path_factory.mktemp("papers")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CORPUSMILL_HOME", str(folder / "home"))
        patch.setenv("PREFECT_API_URL", prefect_address.url)
        patch.setenv("PREFECT_API_AUTH_STRING", prefect_address.auth)
        write_files(folder / "home", {"corpusmill.toml": "[enrichment]\nthreshold = {suggest = 0.3}\n"})
        corpusmill.add_services(PAGE_SERVICES)
        source = write_files(folder / "papers", PAPERS)
        services = [f"--service={name}" for name in ("wordcount", "ngrams", "topic", "unchanged")]
        # Not in this thread, where Playwright's event loop may be running.
        subprocess.run(
            [sys.executable, "-m", "corpusmill", "run", source, "--workers=1", *services], check=True
        )
    return folder / "home"


@pytest.fixture
def papers(home_with_papers, home):
    """The corpus `papers`, after run 1, in this test's own home folder."""
    shutil.copytree(home_with_papers, home, dirs_exist_ok=True)


@pytest.fixture(autouse=True)
def no_job_outlives_its_test(home):
    yield
    background.cancel_all()


@pytest.fixture(scope="module")
def listener():
    with socket.create_server(("127.0.0.1", 0)) as bound:
        yield bound


@pytest.fixture(scope="module")
def app(listener):
    return create_app(f"http://127.0.0.1:{listener.getsockname()[1]}")


@pytest.fixture
def visitor(app):
    return partial(Visitor, app)


@pytest.fixture(scope="module")
def site(app, listener):
    """The address of a server in this process, which therefore uses each test's home folder."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    yield app.state.url
    server.should_exit = True
    thread.join()


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running in this thread, so it must not outlive these tests."""
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=PATIENCE * 1000)
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=program, args=BROWSER_FLAGS) as it,
    ):
        yield it


@pytest.fixture
def open_as(browser, site, home):
    """Gives a tab that is signed in with a role. No script may fail, and no other host be asked."""
    contexts, faults = [], []

    def open_tab(role, path="/", **options):
        contexts.append(context := browser.new_context(base_url=site, **options))
        context.set_default_timeout(PATIENCE * 1000)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("request", lambda asked: asked.url.startswith((site, "data:")) or faults.append(asked.url))
        if role:
            context.request.get(users.sign_in_link(users.save_user(role, role).name, site), max_redirects=0)
        page = context.new_page()
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(path)
        return page

    yield open_tab
    for context in contexts:
        context.close()
    assert not faults
