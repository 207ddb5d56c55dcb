"""Prefect's REST API, and a corpus whose run goes on until it is stopped."""

import httpx

import corpusmill
from corpusmill.api.runs import list_runs
from support.corpora import SAMPLE_SERVICES, write_files
from support.web import PATIENCE, eventually

FINAL = ("COMPLETED", "FAILED", "CANCELLED", "CRASHED")


class PrefectApi:
    def __init__(self, url, auth):
        self._client = httpx.Client(base_url=url, auth=tuple(auth.split(":", 1)), timeout=PATIENCE)

    def call(self, method, path, body=None):
        """The server answers 503 while its database is busy, and Prefect's own client then tries again."""
        answer = eventually(
            lambda: (a := self._client.request(method, path, json=body)).status_code != 503 and a
        )
        answer.raise_for_status()
        return answer.json() if answer.content else None

    def deployment(self, name):
        path = f"/deployments/name/{name}/{name}"
        eventually(lambda: self._client.get(path).is_success)
        return self.call("GET", path)

    def start(self, name, **parameters):
        path = f"/deployments/{self.deployment(name)['id']}/create_flow_run"
        return self.call("POST", path, {"parameters": parameters})["id"]

    def cancel(self, flow_run):
        self.call("POST", f"/flow_runs/{flow_run}/set_state", {"state": {"type": "CANCELLING"}})

    def ending(self, flow_run):
        eventually(lambda: self.call("GET", f"/flow_runs/{flow_run}")["state_type"] in FINAL)
        return self.call("GET", f"/flow_runs/{flow_run}")["state_type"]

    def parts_of(self, flow_run, kind):
        """Its `artifacts` or `task_runs`."""
        return self.call("POST", f"/{kind}/filter", {"flow_runs": {"id": {"any_": [flow_run]}}})


def endless_source(folder):
    """Returns the source, and the file that names a process of the service once it has been reached."""
    corpusmill.add_services(SAMPLE_SERVICES)
    marker = folder.parent / f"{folder.name}.pid"
    return write_files(folder, {"endless.txt": f"spawn {marker}"}), marker


def last_run(corpus):
    return list_runs(corpus, limit=1)[0]
