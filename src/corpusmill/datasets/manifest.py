"""`manifest.json`: what a dataset's folder holds. With no time or path, equal corpora give equal bytes."""

from typing import Any

import msgspec

from corpusmill.datasets.definition import FormatName
from corpusmill.errors import UsageError
from corpusmill.exporting.destination import Destination
from corpusmill.exporting.selection import Selection

FILE_NAME = "manifest.json"
FORMAT_VERSION = 1


class Shard(msgspec.Struct, frozen=True):
    name: str
    split: str
    number: int
    documents: int
    size: int
    sha256: str
    services: dict[str, str]
    """The versions that made its inputs."""


class Term(msgspec.Struct, frozen=True):
    value: str
    documents: dict[str, int]
    """By split."""


class Statistics(msgspec.Struct, frozen=True):
    missing: int
    cardinality: int
    terms: list[Term]
    """The commonest."""


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    corpusmill_dataset: int
    """The format's version."""
    corpus: str
    format: FormatName
    recipe: str
    """The digest of all that decides a record's bytes and side."""
    selection: Selection
    split: dict[str, int]
    """Per cent."""
    inputs: list[dict[str, Any]]
    labels: list[dict[str, Any]]
    services: dict[str, str]
    total: int
    """Documents in the corpus."""
    count: int
    documents: dict[str, int]
    left_out: dict[str, int]
    statistics: dict[str, Statistics]
    files: list[Shard]
    index: str | None = None
    """Of a saved dataset: the file that says which document is in which shard."""

    @property
    def names(self) -> set[str]:
        return {shard.name for shard in self.files} | ({self.index} if self.index else set())

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=2) + b"\n"


def read(destination: Destination, corpus: str) -> Manifest | None:
    """The manifest there, if a new export of this corpus may replace it."""
    data, url = destination.read(FILE_NAME), destination.url_of(FILE_NAME)
    if data is None:
        return None
    try:
        manifest = msgspec.json.decode(data, type=Manifest)
    except msgspec.DecodeError:
        manifest = None
    if manifest is None or any("/" in name for name in manifest.names):
        raise UsageError(f"{url} is in the way: no dataset export wrote it. Choose another destination.")
    if manifest.corpusmill_dataset > FORMAT_VERSION:
        raise UsageError(f"{url} was written by a newer corpusmill. Upgrade corpusmill.")
    if manifest.corpus != corpus:
        raise UsageError(
            f"{destination.url} holds a dataset of {manifest.corpus}. Choose another destination."
        )
    return manifest
