"""One job, which tests stop at a seeded point, disturb, finish, and compare with an undisturbed run."""

import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

import corpusmill
from corpusmill.api import runs
from support import small_partitions
from support.corpora import write_files
from support.waiting import has_ended, wait_until

SERVICES = Path(__file__).with_name("gated_services.py")
TEXTS = {
    f"{n:02}.txt": f"word{n % 7} {'odd' * (n % 5 == 0)} {'bad' * (n % 17 == 0)} of {n}" for n in range(80)
}
SLOTS = 2
IN_FLIGHT = 2 * SLOTS * small_partitions.DOCUMENTS
PATIENCE = 300


def outcome():
    """All that a user can see of the corpus `notes`."""
    shown = {entry: corpusmill.show("notes", "shout", entry) for entry in TEXTS}
    levels = [("warning",), ("warning", "content"), ("fatal",), ("fatal", "exception")]
    return {
        "report": corpusmill.report("notes"),
        "levels": [corpusmill.report("notes", "shout", *level) for level in levels],
        "outputs": {entry: (out.status, out.content) for entry, out in shown.items()},
        "resource": dict(corpusmill.open_resource("notes", "tally").items()),
    }


class Job:
    def __init__(self, folder, monkeypatch, seed):
        self.folder, self.random = folder, random.Random(seed)
        self.source = write_files(folder / "notes", TEXTS)
        self.arguments = ["run", str(self.source), "--service", "tally", "--workers", str(SLOTS)]
        self.process, self._committed = None, set()
        (folder / "calls").touch()
        # Every process that the job starts inherits this, which is how leftovers are found.
        monkeypatch.setenv("GATE_FOLDER", str(folder))
        corpusmill.add_services(SERVICES)

    @property
    def calls(self):
        return Counter((self.folder / "calls").read_text().split())

    def start(self, *more, prefix=(), **environment):
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [*prefix, sys.executable, "-P", small_partitions.__file__, *self.arguments, *more],
            env={**os.environ, **environment},
            stdout=subprocess.DEVNULL,
            stderr=self._errors,
            start_new_session=True,
        )

    def start_and_hold(self, *more, **options):
        """Until a random call, at which every call waits. It is past the first window of partitions."""
        point = self.random.randrange(IN_FLIGHT + 1, len(TEXTS) - 2 * small_partitions.DOCUMENTS)
        (self.folder / "gate").write_text(str(point))
        self.start(*more, **options)
        wait_until(lambda: self.calls.total() >= point or self.process.poll() is not None)
        assert self.process.poll() is None, self.errors

    def release(self):
        (self.folder / "gate").unlink(missing_ok=True)

    @property
    def errors(self):
        return os.pread(self._errors.fileno(), 1 << 20, 0).decode()

    def ends(self, code, saying=""):
        assert self.process.wait(PATIENCE) == code, self.errors
        assert saying in self.errors and "Traceback" not in self.errors, self.errors

    def leftovers(self, besides=()):
        spared = {os.getpid(), *(daemon.process.pid for daemon in besides)}
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                ours = process.environ().get("GATE_FOLDER") == str(self.folder)
                if ours and process.pid not in spared and not has_ended(process.pid):
                    found.append(process)
        return found

    def has_stopped(self, state, besides=()):
        """No process is left, and the run is on record as over."""
        wait_until(lambda: not self.leftovers(besides))
        assert runs.list_runs("notes")[0].state == state
        committed = [corpusmill.report("notes", "shout", s, entries=True)["rows"] for s in ("ok", "warning")]
        self._committed = {row["name"] for rows in committed for row in rows}
        assert self._committed

    def finishes_as(self, undisturbed, *, repeats=IN_FLIGHT):
        """The same command does the rest, and repeats nothing that was committed."""
        before = self.calls
        self.release()
        corpusmill.run(self.source, services=["tally"], workers=SLOTS)
        assert outcome() == undisturbed
        assert not self._committed & (self.calls - before).keys()
        assert self.calls.total() - len(TEXTS) <= repeats
        assert all(run.is_over for run in runs.list_runs("notes"))
        found = corpusmill.check("notes")
        assert not (found["damaged"] or found["recounted"] or found["resources"])

    def close(self):
        self.release()
        if self.process:
            self.process.kill()
            self.process.wait()
