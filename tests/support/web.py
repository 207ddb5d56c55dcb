from fastapi.testclient import TestClient

from corpusmill.api import users
from corpusmill.web.app import create_app

ORIGIN = "http://127.0.0.1"


def client_for(role=None, app=None):
    """A client of the web application, inside this process, with a key of that role."""
    headers = {"Authorization": f"Bearer {users.add_key(role, role).key}"} if role else {}
    return TestClient(app or create_app(), base_url=ORIGIN, headers=headers, follow_redirects=False)
