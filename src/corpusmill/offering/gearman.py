"""Take jobs from Gearman servers."""

import logging
import select
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing

import msgspec

from corpusmill.errors import CancelledError, UnavailableError
from corpusmill.offering.desk import Desk
from corpusmill.providers import cortex
from corpusmill.providers.gearman_protocol import Address, Connection, Packet

_RECONNECT_SECONDS = 2.0
_IDLE_SECONDS = 0.5
_PROBE_AFTER = 60
"""Idle turns after which the server is asked again, which shows whether it is still there."""

_log = logging.getLogger(__name__)


def serve(desk: Desk, servers: Sequence[Address], workers: int, stop: threading.Event) -> None:
    """Until `stop` is set. Each of the `workers` does one job at a time, from any of the servers."""
    threads = []
    for _ in range(workers):
        turn = threading.Lock()
        threads += [
            threading.Thread(target=_work, args=(desk, server, turn, stop), daemon=True) for server in servers
        ]
    for thread in threads:
        thread.start()
    stop.wait()


def _work(desk: Desk, server: Address, turn: threading.Lock, stop: threading.Event) -> None:
    reported = False
    while not stop.is_set():
        try:
            with closing(Connection(server)) as connection:
                reported = False
                _take_jobs(desk, connection, turn, stop)
        except CancelledError:
            return  # The server hands the job to another worker.
        except OSError as error:
            if not reported:
                _log.warning("Gearman at %s cannot be reached (%s). Trying again.", server, error)
            reported = True
            stop.wait(_RECONNECT_SECONDS)


def _take_jobs(desk: Desk, connection: Connection, turn: threading.Lock, stop: threading.Event) -> None:
    connection.queue(Packet.CAN_DO, desk.service.id.encode())
    packets = _packets(connection)
    while not stop.is_set():
        # A job is grabbed only when it can start, since its time runs from then.
        with turn:
            connection.queue(Packet.GRAB_JOB)
            connection.flush()
            packet, body = next(pair for pair in packets if pair[0] in (Packet.JOB_ASSIGN, Packet.NO_JOB))
            if packet == Packet.JOB_ASSIGN:
                handle, _, workload = body.split(b"\0", 2)
                connection.queue(Packet.WORK_COMPLETE, handle, _answer(desk, workload))
                connection.flush()
                continue
        connection.queue(Packet.PRE_SLEEP)
        connection.flush()
        for _ in range(_PROBE_AFTER):
            if stop.is_set() or select.select([connection.socket], [], [], _IDLE_SECONDS)[0]:
                break


def _packets(connection: Connection) -> Iterator[tuple[int, bytes]]:
    while True:
        yield from connection.receive()


def _answer(desk: Desk, workload: bytes) -> bytes:
    try:
        return desk.answer(workload)
    except UnavailableError as error:
        _log.warning("%s", error)
        return msgspec.json.encode({"status": cortex.UNAVAILABLE, "log": str(error)})
