"""What the tasks need of `providers.aws`."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from corpusmill.document import Document

Result = TypeVar("Result")
Reply = dict[str, Any]


class Account(Protocol):
    bucket: str

    def min_confidence(self, doc: Document) -> float:
        """In per cent, as Rekognition takes it."""

    def ask(self, doc: Document, operation: str, expected: str, **request: Any) -> Reply:
        """One billed call, such as `rekognition.detect_labels`, unless its reply is cached."""

    def request(self, doc: Document, operation: str, expected: str, *, billed: bool, **request: Any) -> Reply:
        """One call, whose reply must hold the key `expected`."""

    def job(self, doc: Document, request: Mapping[str, Any], run: Callable[[str], Result]) -> Result:
        """A cached job over the document's file. `run` gets a name that is the same for the same job."""

    def staged(
        self, doc: Document, name: str, write: Callable[[bytes, Path], None]
    ) -> AbstractContextManager[str]:
        """A copy of the file in the bucket, for as long as a job needs it. Yields its key."""

    def poll(self, look: Callable[[], Result | None]) -> Result:
        """Wait until `look` returns something."""

    def collect(self, doc: Document, key: str) -> Reply:
        """Read a job's JSON output from the bucket, and delete it there."""
