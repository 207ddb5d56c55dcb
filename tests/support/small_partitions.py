"""The command line, with partitions so small that a test's corpus has many.

With KILL_AT_CHANGE, it is killed in that change to the ledger: before its commit, or after with a `+`.
"""

import itertools
import os
import signal
import sys
from contextlib import contextmanager

from corpusmill import planning
from corpusmill.cli.main import main
from corpusmill.ledger.database import Ledger

DOCUMENTS = 10


def _die_at(point):
    numbers, changing = itertools.count(1), Ledger.changing

    def pass_by(here):
        if here == point:
            os.kill(os.getpid(), signal.SIGKILL)

    @contextmanager
    def mortal(ledger, corpus_id):
        number = next(numbers)
        with changing(ledger, corpus_id) as change:
            yield change
            pass_by(f"{number}")
        pass_by(f"{number}+")

    Ledger.changing = mortal


if __name__ == "__main__":
    planning.MAX_DOCUMENTS = planning.UNMEASURED_DOCUMENTS = DOCUMENTS
    # A test that was started in the background would pass on that Ctrl-C is ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if point := os.environ.get("KILL_AT_CHANGE"):
        _die_at(point)
    sys.exit(main())
