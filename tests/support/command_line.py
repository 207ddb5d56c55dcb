import json
from typing import NamedTuple

from corpusmill.cli.main import main


class Finished(NamedTuple):
    code: int
    out: str
    err: str


class CommandLine:
    """Calls the command line inside this process."""

    def __init__(self, capfd):
        self._capfd = capfd

    def __call__(self, *arguments, code=0):
        self._capfd.readouterr()
        finished = Finished(main([str(argument) for argument in arguments]), *self._capfd.readouterr())
        assert finished.code == code, finished
        return finished

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").out)
