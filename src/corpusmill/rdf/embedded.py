"""The embedded store: an index of a corpus's annotations, which catches up before each query."""

import fcntl
import os
import shutil
import traceback
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

import msgspec
from pyoxigraph import NamedNode, RdfFormat, Store

from corpusmill.errors import UnavailableError
from corpusmill.ledger.corpora import Corpus
from corpusmill.ledger.database import Ledger
from corpusmill.rdf.graphs import Backlog, Graph, Position
from corpusmill.settings import write_atomically
from corpusmill.store.places import index_folder

BATCH_SIZE = 16 * 1024**2
MAX_LOADERS = 4
_MEMORY_PER_BYTE = 20
"""For a byte of N-Quads, with room for the query itself."""
_BULK_SIZE = 256 * 1024
"""Less is added in a transaction, since each bulk load leaves files of its own."""


@contextmanager
def dataset(ledger: Ledger, corpus: Corpus, memory: int) -> Iterator[Path]:
    """The annotations as they are now: the index's folder, or a file of N-Quads that fits in `memory`.

    Loading into memory takes a third of the CPU time of indexing, so the index waits for a second query.
    """
    folder = index_folder(corpus.uid) / "rdf"
    first_query = not folder.exists()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if first_query:
        with NamedTemporaryFile(dir=folder, suffix=".nq") as file:
            if _dump(ledger, corpus, file, memory // _MEMORY_PER_BYTE):
                yield Path(file.name)
                return
    with _up_to_date(ledger, corpus, folder) as store:
        yield store


def _dump(ledger: Ledger, corpus: Corpus, file: IO[bytes], limit: int) -> bool:
    with ledger.reading() as connection:
        for quads in _batches(Backlog(connection, corpus.id, None).graphs(), None):
            file.write(quads)
            if file.tell() > limit:
                return False
    file.flush()
    return True


@contextmanager
def _up_to_date(ledger: Ledger, corpus: Corpus, folder: Path) -> Iterator[Path]:
    """Any number of processes can read the store; none writes to it until they are done."""
    with (folder / "lock").open("w") as lock:
        with _turn(folder):
            fcntl.flock(lock, fcntl.LOCK_SH)
            try:
                _catch_up(ledger, corpus, folder, lock)
            except OSError as error:
                raise UnavailableError(
                    f"The RDF index in {folder} failed: {error}. It is rebuilt if you delete that folder."
                ) from error
            fcntl.flock(lock, fcntl.LOCK_SH)
        yield folder / "store"


@contextmanager
def _turn(folder: Path) -> Iterator[None]:
    """While one process waits for the readers to finish, no new reader gets past it."""
    with (folder / "turn").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _catch_up(ledger: Ledger, corpus: Corpus, folder: Path, lock: IO[str]) -> None:
    mark, path = folder / "position.json", folder / "store"
    known = mark.exists() and path.exists()
    reached = msgspec.json.decode(mark.read_bytes(), type=Position) if known else None
    with ledger.reading() as connection:
        backlog = Backlog(connection, corpus.id, reached)
        if backlog.empty:
            return
        fcntl.flock(lock, fcntl.LOCK_EX)
        if backlog.afresh:
            mark.unlink(missing_ok=True)
            if path.exists():
                shutil.rmtree(path)
        # The mark moves last, and applying a backlog twice does no harm, so a kill loses nothing.
        try:
            _apply(Store(path), backlog)
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # The store closes with its last reference.
            raise
    write_atomically(mark, msgspec.json.encode(backlog.target))


def _apply(store: Store, backlog: Backlog) -> None:
    loaders = min(MAX_LOADERS, os.cpu_count() or 1)
    loading: deque[Future[None]] = deque()
    with ThreadPoolExecutor(loaders) as pool:
        for quads in _batches(backlog.graphs(), None if backlog.afresh else store):
            load = store.bulk_load if len(quads) >= _BULK_SIZE else store.load
            # `lenient`, since the IRIs were checked when the annotations were parsed.
            loading.append(pool.submit(load, quads, RdfFormat.N_QUADS, lenient=True))
            if len(loading) > loaders:
                loading.popleft().result()
        for future in loading:
            future.result()
    store.flush()


def _batches(graphs: Iterable[Graph], replaced_in: Store | None) -> Iterator[bytes]:
    """N-Quads. The graphs that they replace are removed on the way."""
    quads = bytearray()
    for graph in graphs:
        if replaced_in is not None:
            replaced_in.remove_graph(NamedNode(graph.name))
        # N-Triples escapes the line ends in a literal, so this matches only the ends of statements.
        quads += graph.triples.replace(b" .\n", f" <{graph.name}> .\n".encode())
        if len(quads) >= BATCH_SIZE:
            yield bytes(quads)
            quads.clear()
    if quads:
        yield bytes(quads)
