"""Answers one query in a process of its own, since nothing else can stop the engine in mid-query."""

import math
import os
import resource
import signal
import subprocess
import sys
from functools import cache
from pathlib import Path

import msgspec
from pyoxigraph import RdfFormat, Store

from corpusmill.errors import CorpusmillError, UsageError
from corpusmill.rdf import queries
from corpusmill.rdf.queries import Answer
from corpusmill.rdf.vocabulary import PREFIXES


class Request(msgspec.Struct, frozen=True, kw_only=True):
    query: str
    timeout: float
    max_rows: int
    memory: int


class _Reply(msgspec.Struct, frozen=True):
    answer: Answer | None = None
    refusal: str = ""
    failure: str = ""


def ask(dataset: Path | None, request: Request) -> Answer:
    """`dataset` is a store's folder or a file of N-Quads. With none, the query is only checked."""
    if len(request.query) > queries.MAX_QUERY_LENGTH:
        raise UsageError(f"A query may have at most {queries.MAX_QUERY_LENGTH:,} characters.")
    command = [sys.executable, "-P", "-m", __name__, str(dataset or "")]
    try:
        child = subprocess.run(
            command, input=msgspec.msgpack.encode(request), capture_output=True, timeout=request.timeout
        )
    except subprocess.TimeoutExpired:
        raise timed_out(request) from None
    if child.returncode == -signal.SIGALRM:
        raise timed_out(request)
    if child.returncode:
        cause = child.stderr.decode(errors="replace").strip()[-300:] or f"signal {-child.returncode}"
        raise CorpusmillError(
            f"The query ended its process ({cause}). It may be nested too deeply, or need more than "
            f"the {request.memory:,} bytes of the setting sparql.memory."
        )
    reply = msgspec.msgpack.decode(child.stdout, type=_Reply)
    if reply.answer is None:
        raise UsageError(reply.refusal) if reply.refusal else CorpusmillError(reply.failure)
    return reply.answer


def timed_out(request: Request) -> CorpusmillError:
    return CorpusmillError(
        f"The query took longer than {request.timeout:g} seconds. Narrow it, or raise --timeout."
    )


def _reply(dataset: str, request: Request) -> _Reply:
    try:
        queries.check(request.query)
        if not dataset:
            return _Reply(Answer())
        results = _open(dataset).query(request.query, prefixes=PREFIXES, use_default_graph_as_union=True)
        return _Reply(queries.answer_of(results, request.max_rows))
    except UsageError as error:
        return _Reply(refusal=str(error))
    except (OSError, RuntimeError, SyntaxError) as error:
        return _Reply(failure=f"The query failed: {error}")


@cache  # Kept to the end: freeing a large store takes a while.
def _open(dataset: str) -> Store:
    if Path(dataset).is_dir():
        return Store.read_only(dataset)
    store = Store()
    store.bulk_load(path=dataset, format=RdfFormat.N_QUADS, lenient=True)
    return store


def _main() -> None:
    request = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Request)
    signal.alarm(math.ceil(request.timeout) + 1)  # In case the caller is killed.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
    memory = request.memory if ceiling == resource.RLIM_INFINITY else min(request.memory, ceiling)
    resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    sys.stdout.buffer.write(msgspec.msgpack.encode(_reply(sys.argv[1], request)))
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    _main()
