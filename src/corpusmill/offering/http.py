"""Take jobs by HTTP POST."""

import hmac
import ipaddress
import logging
import socket
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from corpusmill.errors import CancelledError, UnavailableError, UsageError
from corpusmill.offering.desk import Desk

MAX_JOB_BYTES = 1024**3

_log = logging.getLogger(__name__)


def parse_listen_address(text: str) -> tuple[str, int]:
    host, _, port = text.strip().rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise UsageError(f"{text!r} is no address to listen on. Write PORT or HOST:PORT.")
    return host.strip("[]") or "127.0.0.1", int(port)


class JobServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, desk: Desk, host: str, port: int, workers: int, token: str) -> None:
        """With a `token`, a job needs `Authorization: Bearer TOKEN`. Beyond loopback it has to."""
        self.desk, self.token = desk, token
        self.turns = threading.Semaphore(workers)
        try:
            self.address_family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            if not token and not ipaddress.ip_address(address[0]).is_loopback:
                raise UsageError(f"On {host}, anyone could send jobs. Set CORPUSMILL_WORKER_TOKEN first.")
            super().__init__((str(address[0]), port), _Handler)
        except OSError as error:
            raise UnavailableError(f"The worker cannot listen on {host}:{port}: {error}") from error

    @property
    def url(self) -> str:
        host = str(self.server_address[0])
        return f"http://{f'[{host}]' if ':' in host else host}:{self.server_address[1]}/"

    def serve_until(self, stop: threading.Event) -> None:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        stop.wait()
        self.shutdown()

    def handle_error(self, request: Any, client_address: Any) -> None:
        _log.debug("A request from %s failed.", client_address, exc_info=True)


class _Handler(BaseHTTPRequestHandler):
    server: JobServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 300

    def do_GET(self) -> None:
        if self._admitted():
            self._send(HTTPStatus.OK, b"POST a CorTeX job here.\n")

    def _admitted(self) -> bool:
        token, given = self.server.token, self.headers.get("Authorization", "").encode()
        if token and not hmac.compare_digest(given, f"Bearer {token}".encode()):
            self._refuse(HTTPStatus.UNAUTHORIZED, "Send the worker's token as Authorization: Bearer TOKEN.")
        elif "Origin" in self.headers:
            self._refuse(HTTPStatus.FORBIDDEN, "Web pages may not send jobs.")
        else:
            return True
        return False

    def do_POST(self) -> None:
        if not self._admitted():
            return
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal():
            self._refuse(HTTPStatus.LENGTH_REQUIRED, "Send a Content-Length.")
        elif int(length) > MAX_JOB_BYTES:
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A job has at most {MAX_JOB_BYTES} bytes.")
        else:
            self._answer(self.rfile.read(int(length)))

    def _answer(self, workload: bytes) -> None:
        try:
            with self.server.turns:
                reply = self.server.desk.answer(workload)
        except (UnavailableError, CancelledError) as error:
            _log.warning("%s", error)
            self._refuse(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
        else:
            self._send(
                HTTPStatus.OK, reply, "application/zip" if reply.startswith(b"PK") else "application/json"
            )

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self.close_connection = True
        self._send(status, reason.encode())

    def _send(self, status: HTTPStatus, body: bytes, media_type: str = "text/plain; charset=utf-8") -> None:
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(body)))
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        _log.debug(format, *args)
