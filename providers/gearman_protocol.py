"""Gearman's binary packets and administrative text commands, as its PROTOCOL file defines them."""

import socket
import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import ClassVar, NamedTuple
from urllib.parse import urlsplit

from corpusmill.errors import UsageError
from corpusmill.settings import Section

DEFAULT_PORT = 4730
CONNECT_SECONDS = 3.0
SOCKET_SECONDS = 30.0

_HEADER = struct.Struct("!4sII")


class GearmanSection(Section, frozen=True):
    section: ClassVar[str] = "gearman"

    servers: list[str] | str = f"127.0.0.1:{DEFAULT_PORT}"
    """The job servers of services that name none."""

    def addresses(self) -> list[str]:
        found = self.servers.replace(",", " ").split() if isinstance(self.servers, str) else self.servers
        if not found:
            raise UsageError("No Gearman server is named: set `servers` in the provider or under [gearman].")
        return found


class Packet(IntEnum):
    CAN_DO = 1
    PRE_SLEEP = 4
    NOOP = 6
    SUBMIT_JOB = 7
    JOB_CREATED = 8
    GRAB_JOB = 9
    NO_JOB = 10
    JOB_ASSIGN = 11
    WORK_COMPLETE = 13
    WORK_FAIL = 14
    GET_STATUS = 15
    ERROR = 19
    STATUS_RES = 20
    WORK_EXCEPTION = 25
    OPTION_REQ = 26
    WORK_DATA = 28
    WORK_WARNING = 29


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    @classmethod
    def parse(cls, text: str) -> "Address":
        try:
            parts = urlsplit("//" + text.strip().removeprefix("gearman://"))
            if parts.hostname and not parts.path.strip("/"):
                return cls(parts.hostname, parts.port or DEFAULT_PORT)
        except ValueError:
            pass
        raise UsageError(f"{text!r} is not a Gearman server. Write host or host:port.")


def _connect(address: Address) -> socket.socket:
    connection = socket.create_connection(address, CONNECT_SECONDS)
    connection.settimeout(SOCKET_SECONDS)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    return connection


class Connection:
    """Every failure is an `OSError`."""

    def __init__(self, address: Address) -> None:
        self.socket = _connect(address)
        self._received = bytearray()
        self._unsent: list[bytes] = []

    def queue(self, packet: Packet, *arguments: bytes) -> None:
        body = b"\0".join(arguments)
        self._unsent += (_HEADER.pack(b"\0REQ", packet, len(body)), body)

    def flush(self) -> None:
        if self._unsent:
            data, self._unsent = b"".join(self._unsent), []
            self.socket.sendall(data)

    def receive(self) -> Iterator[tuple[int, bytes]]:
        """Read once, and give the type and body of each packet that is then complete."""
        chunk = self.socket.recv(1 << 18)
        if not chunk:
            raise ConnectionError("the server closed the connection")
        received = self._received
        received += chunk
        while len(received) >= _HEADER.size:
            magic, packet, size = _HEADER.unpack_from(received)
            if magic != b"\0RES":
                raise ConnectionError("the server does not speak Gearman")
            end = _HEADER.size + size
            if len(received) < end:
                break
            body = bytes(received[_HEADER.size : end])
            del received[:end]
            yield packet, body

    def close(self) -> None:
        self.socket.close()


class Function(NamedTuple):
    name: str
    jobs: int
    """Waiting and running."""
    running: int
    workers: int


class Console:
    """A connection for text commands. gearmand's own commands give nothing on other servers."""

    def __init__(self, address: Address) -> None:
        self._socket = _connect(address)
        self._socket.settimeout(CONNECT_SECONDS * 3)
        self._lines = self._socket.makefile("rb")

    def workers(self, function: bytes) -> int:
        """How many connected workers can do the function."""
        rows = self._table(b"status")
        return sum(int(row[3]) for row in rows if row[0] == function and len(row) == 4)

    def functions(self) -> list[Function]:
        rows = (row for row in self._table(b"status") if len(row) == len(Function._fields))
        return sorted(Function(name.decode(errors="replace"), *map(int, counts)) for name, *counts in rows)

    def losses(self) -> dict[bytes, int]:
        """For each job on the server: how many workers have gone away with it."""
        return {row[0]: int(row[1]) for row in self._table(b"show jobs") if len(row) == 4}

    def cancel(self, handle: bytes) -> None:
        """Keep a job from being handed to another worker."""
        self._socket.sendall(b"cancel job %s\n" % handle)
        self._line()

    def close(self) -> None:
        self._lines.close()
        self._socket.close()

    def _table(self, command: bytes) -> list[list[bytes]]:
        self._socket.sendall(command + b"\n")
        rows = []
        while (line := self._line()) != b"." and not line.startswith(b"ERR "):
            rows.append(line.split(b"\t"))
        return rows

    def _line(self) -> bytes:
        if line := self._lines.readline(1 << 16):
            return line.strip()
        raise ConnectionError("the server closed the connection")
