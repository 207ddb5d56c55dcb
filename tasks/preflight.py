"""What a worker of an outside cluster is asked before a run."""

import asyncio
import os
import platform
from importlib import import_module
from importlib.metadata import version
from typing import NamedTuple

import httpx

from corpusmill import __version__
from corpusmill.errors import CorpusmillError
from corpusmill.store.filesystems import open_place, reaching

_ANSWER_SECONDS = 20


class Demands(NamedTuple):
    versions: dict[str, str]
    environment: dict[str, str]
    """Defaults that must be set before Prefect is imported."""
    probe: str
    """A file that the flow has written to the pack store."""
    sources: list[str]
    prefect_url: str


def versions() -> dict[str, str]:
    """What must be the same on both sides: tasks are pickled, with Prefect's settings in them."""
    python = ".".join(platform.python_version_tuple()[:2])
    return {"corpusmill": __version__, "Python": python, "Prefect": version("prefect")}


async def find_obstacle(demands: Demands) -> str | None:
    """Why this worker cannot take part, if it cannot. Its event loop stays free for other runs."""
    return await asyncio.to_thread(_find_obstacle, *demands)


def _find_obstacle(
    wanted: dict[str, str], environment: dict[str, str], probe: str, sources: list[str], prefect_url: str
) -> str | None:
    for name, own in versions().items():
        if wanted.get(name) != own:
            return f"It has {name} {own}, and the run has {wanted.get(name)}."
    for name, value in environment.items():
        os.environ.setdefault(name, value)
    # Else the first task would import it on the event loop, and the worker would miss its heartbeats.
    import_module("corpusmill.tasks.partition")
    try:
        for url in (probe, *sources):
            filesystem, path = open_place(url)
            with reaching(url):
                found = filesystem.exists(path)
            if not found:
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
