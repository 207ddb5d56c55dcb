"""Jobs a second through Gearman and HTTP: a whole run, beside a bare client of the same protocol.

Both send CorTeX's JSON for 8 kB documents to the same echo workers, with many jobs in flight. The
bare client has its documents in memory and drops the replies; the run reads packs, supervises the
calls, writes packs and commits to the ledger. The provider is also measured without packs and ledger.
The workers time each, from first job to last, which leaves start-up aside. Needs `gearmand`.
"""

import argparse
import http.client
import json
import multiprocessing
import os
import random
import shutil
import socket
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BufferedReader
from pathlib import Path
from typing import Any

import msgspec

import corpusmill
from corpusmill.assignments import assign
from corpusmill.service import Service
from corpusmill.supervision.crew import Crew
from corpusmill.supervision.frames import Input

TARGET = 0.8
BATCH = 1000
GEARMAN_WINDOW, HTTP_CONNECTIONS, ECHO_WORKERS = 128, 16, 2
CAN_DO, PRE_SLEEP, SUBMIT_JOB, GRAB_JOB, NO_JOB, JOB_ASSIGN, WORK_COMPLETE = 1, 4, 7, 9, 10, 11, 13

FORK = multiprocessing.get_context("fork")
FIRST_AND_LAST_JOB = FORK.Array("d", 2, lock=False)

Documents = list[tuple[str, str]]


def echo(workload: bytes) -> bytes:
    FIRST_AND_LAST_JOB[0] = FIRST_AND_LAST_JOB[0] or time.time()
    FIRST_AND_LAST_JOB[1] = time.time()
    return msgspec.json.encode(
        {"status": -1, "log": "", "document": msgspec.json.decode(workload)["document"]}
    )


def packet(kind: int, *arguments: bytes) -> bytes:
    body = b"\0".join(arguments)
    return struct.pack("!4sII", b"\0REQ", kind, len(body)) + body


def packets(stream: BufferedReader) -> Iterator[tuple[int, bytes]]:
    while header := stream.read(12):
        _, kind, size = struct.unpack("!4sII", header)
        yield kind, stream.read(size)


def connect(port: int) -> socket.socket:
    for _ in range(100):
        try:
            connection = socket.create_connection(("127.0.0.1", port))
        except ConnectionRefusedError:
            time.sleep(0.1)
        else:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return connection
    raise SystemExit("gearmand did not start.")


def gearman_echo(port: int) -> None:
    connection = connect(port)
    connection.sendall(packet(CAN_DO, b"echo") + packet(GRAB_JOB))
    for kind, body in packets(connection.makefile("rb")):
        if kind == JOB_ASSIGN:
            handle, _, workload = body.split(b"\0", 2)
            connection.sendall(packet(WORK_COMPLETE, handle, echo(workload)) + packet(GRAB_JOB))
        else:
            connection.sendall(packet(PRE_SLEEP if kind == NO_JOB else GRAB_JOB))


class HttpEcho(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        reply = echo(self.rfile.read(int(self.headers["Content-Length"])))
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(reply), reply))


def job(entry: str, text: str) -> bytes:
    return json.dumps({"document": text, "workload": text, "entry": entry}).encode()


def bare_gearman(port: int, docs: Documents) -> None:
    submissions = (packet(SUBMIT_JOB, b"echo", b"", job(*doc)) for doc in docs)
    with connect(port) as connection:
        for _ in range(GEARMAN_WINDOW):
            connection.sendall(next(submissions))
        replies = (body for kind, body in packets(connection.makefile("rb")) if kind == WORK_COMPLETE)
        for _, body in zip(docs, replies, strict=False):
            json.loads(body.partition(b"\0")[2])
            connection.sendall(next(submissions, b""))


def bare_http(port: int, docs: Documents) -> None:
    def post(share: Documents) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        for doc in share:
            connection.request("POST", "/", job(*doc), {"Content-Type": "application/json"})
            json.loads(connection.getresponse().read())
        connection.close()

    with ThreadPoolExecutor(HTTP_CONNECTIONS) as pool:
        list(pool.map(post, [docs[first::HTTP_CONNECTIONS] for first in range(HTTP_CONNECTIONS)]))


def supervised(provider: dict[str, Any], docs: Documents) -> None:
    assignment = assign(Service(name="echo", version="0.1", kind="converter", provider=provider), {})
    inputs = [Input(entry, corpusmill.Content(text.encode(), "text/plain")) for entry, text in docs]
    with Crew() as crew:
        for first in range(0, len(inputs), BATCH):
            if any(
                outcome.status != "ok"
                for _, outcome in list(crew.process(assignment, inputs[first : first + BATCH]))
            ):
                raise SystemExit("Not every document came back.")


def whole_run(folder: Path, provider: dict[str, Any], count: int) -> None:
    name = f"echo_{provider['type']}"
    signature = {"name": name, "kind": "converter", "output": "text", "provider": provider}
    (folder / "echo.json").write_text(json.dumps(signature))
    corpusmill.add_services(folder / "echo.json")
    counts = corpusmill.run(folder / "documents.jsonl", services=[name])["services"][name]
    if counts["ok"] != count:
        raise SystemExit(f"Not every document came back: {counts}")


def rate(count: int, client: Callable[..., None], *arguments: object) -> float:
    FIRST_AND_LAST_JOB[0] = 0
    client(*arguments)
    return count / float(FIRST_AND_LAST_JOB[1] - FIRST_AND_LAST_JOB[0])


def start_servers(stack: ExitStack) -> tuple[int, int]:
    """The ports of gearmand and of the HTTP worker."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    program = shutil.which("gearmand") or "/usr/sbin/gearmand"
    gearmand = stack.enter_context(
        subprocess.Popen([program, "--listen=127.0.0.1", f"--port={port}", "--log-file=none", "--threads=1"])
    )
    stack.callback(gearmand.kill)
    web = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), HttpEcho))
    web.socket.listen(128)
    workers = [FORK.Process(target=gearman_echo, args=(port,)) for _ in range(ECHO_WORKERS)]
    for process in (*workers, FORK.Process(target=web.serve_forever)):
        process.start()
        stack.callback(process.kill)
    return port, web.server_port


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=20_000)
    count = parser.parse_args().documents
    choose = random.Random(0)
    words = ["".join(choose.choices("etaoinshrdlu", k=choose.randint(2, 9))) for _ in range(5000)]
    sentences = [" ".join(choose.choices(words, k=15)) + ".\n" for _ in range(5000)]
    docs = [(f"d{number}", "".join(choose.choices(sentences, k=100))[:8000]) for number in range(count)]

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["CORPUSMILL_HOME"] = str(folder / "home")
        lines = (json.dumps({"id": entry, "text": text}) + "\n" for entry, text in docs)
        (folder / "documents.jsonl").write_text("".join(lines))
        gearman_port, http_port = start_servers(stack)
        gearman = {"type": "gearman", "servers": [f"127.0.0.1:{gearman_port}"], "function": "echo"}
        web = {"type": "http", "url": f"http://127.0.0.1:{http_port}/"}
        for provider, bare_client, port in (
            (gearman, bare_gearman, gearman_port),
            (web, bare_http, http_port),
        ):
            bare = rate(count, bare_client, port, docs)
            print(f"{provider['type']}: bare client {bare:,.0f} jobs/s")
            for label, ours in (
                ("the provider in its supervised process", rate(count, supervised, provider, docs)),
                ("a whole run", rate(count, whole_run, folder, provider, count)),
            ):
                print(f"  {label}: {ours:,.0f} jobs/s, {ours / bare:.0%} (target {TARGET:.0%})")


if __name__ == "__main__":
    main()
