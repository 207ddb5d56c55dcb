"""The process of one background job. It reads the work from standard input, and stops when that closes."""

import os
import pickle
import signal
import sys
import threading
import time
import traceback
from typing import Any

import msgspec

from corpusmill.api.background import GRACE_SECONDS, Work
from corpusmill.errors import CancelledError, CorpusmillError
from corpusmill.flows.session import Watcher
from corpusmill.ledger import jobs, runs
from corpusmill.ledger.database import open_ledger


def _interrupt_at_hang_up(order: int) -> None:
    os.read(order, 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    time.sleep(GRACE_SECONDS)
    os.killpg(0, signal.SIGKILL)


def _perform(run_id: int, work: Work) -> tuple[str, str | None, Any]:
    watcher = Watcher()
    watcher.reserved_run = run_id
    try:
        return runs.COMPLETED, None, msgspec.to_builtins(work(watcher=watcher))
    except (CancelledError, KeyboardInterrupt):
        return runs.CANCELLED, None, None
    except CorpusmillError as error:
        return runs.FAILED, str(error), None
    except Exception as error:
        traceback.print_exc()
        return runs.FAILED, f"{type(error).__name__}: {error}", None


def main() -> None:
    run_id, work = pickle.load(sys.stdin.buffer)
    # A shell starts a background command with this signal ignored, and its children inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_interrupt_at_hang_up, args=(0,), daemon=True).start()
    ending = _perform(run_id, work)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with open_ledger().writing() as connection:
        jobs.end(connection, run_id, *ending)


if __name__ == "__main__":
    main()
