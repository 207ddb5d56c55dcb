"""The embedded store: an index of a corpus's annotations, which catches up before each query."""

import fcntl
import os
import shutil
import traceback
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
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
_PIECE_SIZE = 256 * 1024
_MEMORY_PER_BYTE = 20
"""For a byte of N-Quads, with room for the query itself."""
_BULK_SIZE = 256 * 1024
"""Less is added in a transaction, since each bulk load leaves files of its own."""


class TooLargeForMemory(Exception):
    """The annotations have to be indexed on disk."""


def claim_first_query(corpus: Corpus) -> bool:
    """The index waits for a second query, since loading into memory takes a third of its CPU time."""
    try:
        _folder(corpus).mkdir(mode=0o700, parents=True)
    except FileExistsError:
        return False
    return True


def all_quads(ledger: Ledger, corpus: Corpus, memory: int) -> Generator[bytes, None, None]:
    """The annotations as N-Quads, in pieces so small that their reader works while the next is made."""
    size = 0
    with ledger.reading() as connection:
        for quads in _batches(Backlog(connection, corpus.id, None).graphs(), _PIECE_SIZE):
            size += len(quads)
            if size * _MEMORY_PER_BYTE > memory:
                raise TooLargeForMemory
            yield quads


def _folder(corpus: Corpus) -> Path:
    return index_folder(corpus.uid) / "rdf"


@contextmanager
def up_to_date(ledger: Ledger, corpus: Corpus) -> Iterator[Path]:
    """The store's folder. Any number of processes can read it; none writes to it until they are done."""
    folder = _folder(corpus)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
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
        for quads in _batches(backlog.graphs(), BATCH_SIZE, None if backlog.afresh else store):
            load = store.bulk_load if len(quads) >= _BULK_SIZE else store.load
            # `lenient`, since the IRIs were checked when the annotations were parsed.
            loading.append(pool.submit(load, quads, RdfFormat.N_QUADS, lenient=True))
            if len(loading) > loaders:
                loading.popleft().result()
        for future in loading:
            future.result()
    store.flush()


def _batches(graphs: Iterable[Graph], size: int, replaced_in: Store | None = None) -> Iterator[bytes]:
    """N-Quads. The graphs that they replace are removed on the way."""
    quads = bytearray()
    for graph in graphs:
        if replaced_in is not None:
            replaced_in.remove_graph(NamedNode(graph.name))
        # N-Triples escapes the line ends in a literal, so this matches only the ends of statements.
        quads += graph.triples.replace(b" .\n", f" <{graph.name}> .\n".encode())
        if len(quads) >= size:
            yield bytes(quads)
            quads.clear()
    if quads:
        yield bytes(quads)
