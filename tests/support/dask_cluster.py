"""A real Dask scheduler and its workers, each a process of its own."""

import sys
from contextlib import ExitStack

from support.machines import Daemon, Here, free_port

_DASK = (sys.executable, "-m", "dask")


class DaskCluster(ExitStack):
    def __init__(self, folder, machine=Here, tls=None):
        """`tls` is a file with a certificate and its key, which is also the authority."""
        super().__init__()
        self._folder = folder
        self._tls = [f"--tls-ca-file={tls}", f"--tls-cert={tls}"] if tls else []
        port = free_port()
        self.address = f"{'tls' if tls else 'tcp'}://{machine.host}:{port}"
        self.scheduler = self._start(machine, ["scheduler", "--port", port], "Scheduler at", {}).wait()

    def add_worker(self, *options, machine=Here, environment=None):
        """It starts in the background. `wait` returns once it has joined."""
        home = {"CORPUSMILL_HOME": f"{self._folder}/home", "PREFECT_HOME": f"{self._folder}/prefect"}
        arguments = ["worker", self.address, "--nthreads=1", "--no-nanny", "--memory-limit=0", *options]
        arguments.append(f"--local-directory={self._folder}/scratch")
        return self._start(machine, arguments, "Registered to", home | (environment or {}))

    def _start(self, machine, arguments, ready, environment):
        # Without a host, Dask would look for the machine's public address.
        places = ["--host", machine.host, "--no-dashboard", "--dashboard-address", f"{machine.host}:0"]
        command = [*machine.prefix, *_DASK, *arguments, *places, *self._tls]
        return self.enter_context(Daemon(command, ready, environment, wait=False))
