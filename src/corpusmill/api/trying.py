"""Run a service on files at once, with no ledger, Prefect or Dask."""

import os
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from os import PathLike, fspath
from typing import Any

import msgspec

from corpusmill import assignments
from corpusmill.errors import NotFoundError, UsageError
from corpusmill.model import IMPORT
from corpusmill.providers import provider_class
from corpusmill.registry import Registry
from corpusmill.settings import parse_size
from corpusmill.sources import names
from corpusmill.sources.model import Entry
from corpusmill.store.filesystems import is_local, local_path, normalise
from corpusmill.supervision.chain import InHand, run_in_hand
from corpusmill.supervision.crew import Crew

_BATCH_BYTES = 1 << 20
_BATCH_ENTRIES = 256


def try_service(service: str, *paths: str | PathLike[str], **arguments: Any) -> Iterator[InHand]:
    """Try it on files, archives and folders. It takes the arguments of `try_entries`."""
    urls = [normalise(fspath(path)) for path in paths]
    for url in urls:
        if is_local(url) and not os.path.exists(local_path(url)):
            raise NotFoundError(f"{local_path(url)} does not exist.")
    return try_entries(service, _distinct_entries(urls), **arguments)


def _distinct_entries(urls: list[str]) -> Iterator[Entry]:
    """Paths that end alike, as in `*/main.tex`, lend their folders to the ids. Other repeats get a number."""
    from corpusmill.sources.reading import read_path

    endings = Counter(map(names.base, urls))
    common = posixpath.commonpath([f"/{names.parent(url)}" for url in urls] or ["/"])
    seen: Counter[str] = Counter()
    for url in urls:
        folder = names.parent(posixpath.relpath(f"/{url}", common)) if endings[names.base(url)] > 1 else ""
        for entry in read_path(url):
            id = names.join(folder, entry.id)
            seen[id] += 1
            entry.id = id if seen[id] == 1 else f"{id}~{seen[id]}"
            yield entry


def try_entries(
    service: str,
    entries: Iterable[Entry],
    *,
    options: Mapping[str, Any] | None = None,
    timeout: float | None = None,
    memory: str | int | None = None,
    show_output: bool = False,
) -> Iterator[InHand]:
    """Run the service and its prerequisites. `show_output` passes on what they print."""
    registry = Registry()
    services = registry.with_prerequisites([service])
    last = next(reversed(services), IMPORT)
    for name, needed in services.items():
        if needed.kind == "aggregator" and name != last:
            raise UsageError(f"{last} reads the resource of {name}, which only a corpus has. Use `trial`.")
    with ExitStack() as stack:
        chain = []
        for name, needed in services.items():
            assignment = assignments.assign(
                needed,
                registry.services,
                options=options if name == last else None,
                timeout=timeout,
                memory=None if memory is None else parse_size(memory),
            )
            ready = stack.enter_context(provider_class(needed).prepared(assignment.service))
            chain.append(msgspec.structs.replace(assignment, service=ready))
        crew = stack.enter_context(Crew(show_output=show_output))
        for batch in _batches(entries):
            docs = [InHand(entry.id, {IMPORT: entry.outcome}) for entry in batch]
            for assignment in chain:
                run_in_hand(crew, assignment, docs)
            yield from docs


def _batches(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    batch, size = [], 0
    for entry in entries:
        batch.append(entry)
        size += entry.outcome.content.size if entry.outcome.content else 0
        if size >= _BATCH_BYTES or len(batch) >= _BATCH_ENTRIES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
