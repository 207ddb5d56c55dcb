"""Servers that a test starts, and machines of its own: network namespaces with a private data folder."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress

import pytest

from support.stores import SECRET, USER, Store
from support.waiting import wait_until

LOOPBACK = "127.0.0.1"


def free_port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


def require(program, *folders):
    if path := shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)])):
        return path
    pytest.skip(f"{program} is not installed")


class Daemon:
    """A process that is ready once it has printed `ready`. It can be stopped and started again."""

    def __init__(self, command, ready, environment=None, *, stop_with=signal.SIGKILL, wait=True):
        self._command, self._ready, self._stop_with = list(map(str, command)), ready, stop_with
        self._environment = {**os.environ, **(environment or {})}
        self.start(wait=wait)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self, *, wait=True):
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            self._command, env=self._environment, cwd="/", stdout=self._log, stderr=subprocess.STDOUT
        )
        if wait:
            self.wait()

    @property
    def output(self):
        return os.pread(self._log.fileno(), 1 << 20, 0).decode(errors="replace")

    def wait(self):
        try:
            wait_until(lambda: self._ready in self.output or self.process.poll() is not None)
            assert self.process.poll() is None, self.output
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        self.process.send_signal(self._stop_with)
        self.process.wait()
        self._log.close()


class Here:
    """The machine that the tests run on."""

    host = LOOPBACK
    prefix = ()


@contextmanager
def serving_minio(folder, machine=Here):
    """Yields a server with the bucket `corpora`, and the variables with which a process reaches it."""
    address = f"{machine.host}:{free_port()}"
    subprocess.run([*machine.prefix, "mkdir", "-p", folder / "data/corpora"], check=True)
    settings = {"ROOT_USER": USER, "ROOT_PASSWORD": SECRET, "UPDATE": "off", "BROWSER": "off"}
    own = {f"MINIO_{name}": value for name, value in settings.items()} | {"HOME": str(folder)}
    command = [*machine.prefix, require("minio"), "server", "--address", address, folder / "data"]
    with Daemon(command, "API: ", own) as server:
        yield (
            server,
            Store(
                "s3://corpora", {"endpoint": f"http://{address}", "key": USER, "secret": SECRET}
            ).environment,
        )


class Machine:
    """Has no network but what `Network` plugs in, and sees its own files under `data`."""

    def __init__(self, host, data, size="256m"):
        self.host = host
        # It ends with its input, so its namespaces go with the test, however that ends.
        self._holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        with suppress(BrokenPipeError):
            self._holder.stdin.write(b"\n")
        if not self._holder.stdout.read(1):
            pytest.skip("this user may not make namespaces")
        self.pid = self._holder.pid
        self.prefix = ("nsenter", f"--target={self.pid}", "--net", "--mount")
        self.run("mount", "-t", "tmpfs", "-o", f"mode=1777,size={size}", "private", data)
        self.run("ip", "link", "set", "lo", "up")

    def run(self, *command):
        subprocess.run([*self.prefix, *map(str, command)], check=True)

    def path(self, path):
        """Where the test finds one of the machine's files."""
        return type(path)(f"/proc/{self.pid}/root{path}")

    def close(self):
        self._holder.communicate()


class Network:
    """Machines on a bridge, which is in a namespace of its own too. No route leads out."""

    def __init__(self, data):
        for program in ("unshare", "nsenter", "ip"):
            require(program)
        self.data = data
        self._machines = [Machine("", data)]
        self._switch = self._machines[0]
        self._switch.run("ip", "link", "add", "bridge0", "up", "type", "bridge")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for machine in self._machines:
            machine.close()

    def add(self):
        number = len(self._machines)
        machine, cable = Machine(f"192.0.2.{number}", self.data), f"cable{number}"
        self._machines.append(machine)
        self._switch.run(
            "ip", "link", "add", cable, "type", "veth", "peer", "name", "eth0", "netns", machine.pid
        )
        self._switch.run("ip", "link", "set", cable, "master", "bridge0", "up")
        machine.run("ip", "address", "add", f"{machine.host}/24", "dev", "eth0")
        machine.run("ip", "link", "set", "eth0", "up")
        return machine
