"""What a worker of an outside cluster is asked before a run."""

import httpx

from corpusmill.errors import CorpusmillError
from corpusmill.store.filesystems import open_place, reaching
from corpusmill.tasks.crews import crew_for

_ANSWER_SECONDS = 10


def find_obstacle(token: str, probe: str, sources: list[str], prefect_url: str) -> str | None:
    """Why this worker cannot take part, if it cannot. `probe` is a file that the flow has just written."""
    try:
        crew_for(token)
        for url in (probe, *sources):
            with reaching(url):
                filesystem, path = open_place(url)
                if not filesystem.exists(path):
                    what = "the pack store (the setting store.url)" if url == probe else "the source"
                    return f"It cannot see {url}. Every worker must reach {what}."
        httpx.get(f"{prefect_url}/health", timeout=_ANSWER_SECONDS)
    except CorpusmillError as error:
        return str(error)
    except httpx.HTTPError as error:
        return (
            f"It cannot reach Prefect's server ({error}). Set prefect.host to an address of the flow's "
            "machine that the workers reach, or PREFECT_API_URL to a server of your own."
        )
    return None
