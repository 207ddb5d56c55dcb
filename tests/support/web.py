import json
import os
import subprocess
import sys
import time

import httpx
from fastapi.testclient import TestClient

from corpusmill.api import users
from corpusmill.settings import home
from corpusmill.web.app import create_app

ORIGIN = "http://127.0.0.1"
PATIENCE = 180


def client_for(role=None, app=None):
    """A client of the web application, inside this process, with a key of that role."""
    headers = {"Authorization": f"Bearer {users.add_key(role, role).key}"} if role else {}
    return TestClient(app or create_app(), base_url=ORIGIN, headers=headers, follow_redirects=False)


class Served:
    """`corpusmill serve` as a process of its own, on free ports, for the home folder of the moment."""

    def __init__(self, environment=None):
        command = [
            sys.executable,
            "-m",
            "corpusmill",
            "serve",
            "--port",
            "0",
            "--prefect-port",
            "0",
            "--json",
        ]
        self.home = home()
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, env={**os.environ, **(environment or {})}
        )
        places = json.loads(self.process.stdout.readline())
        self.url, self.sign_in, self.prefect_url = places["url"], places["sign_in"], places["prefect"]

    def client(self, role):
        key = users.add_key(role, role).key
        return httpx.Client(base_url=self.url, headers={"Authorization": f"Bearer {key}"}, timeout=PATIENCE)

    @property
    def prefect_auth(self):
        return (self.home / "prefect" / "password").read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate(timeout=PATIENCE)


def eventually(look):
    """The first true value that `look` returns."""
    deadline = time.monotonic() + PATIENCE
    while not (value := look()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.25)
    return value
