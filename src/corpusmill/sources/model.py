"""What a source is made of: units, which are listed cheaply, and the entries that reading one gives."""

import msgspec

from corpusmill.model import Outcome


class Filters(msgspec.Struct, frozen=True, kw_only=True):
    """DUUI's reader options. A listing that they narrow is never used to remove documents."""

    extensions: tuple[str, ...] = ()
    recursive: bool = True
    minimum_size: int = 0
    sort_by_size: bool = False
    add_metadata: bool = False

    @property
    def narrowing(self) -> bool:
        return bool(self.extensions) or not self.recursive or self.minimum_size > 0


class Unit(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The smallest part of a source that is read alone: a file, a bundle's folder, a range of lines."""

    key: str
    """Names the unit within its source, the same in every listing."""
    stamp: int
    """A digest of sizes, times or ETags, which changes whenever the content may have."""
    size: int
    """Bytes to read, for cutting partitions."""
    recipe: bytes
    """How to read it. Only `sources.reading` looks inside."""


class Entry(msgspec.Struct, gc=False):
    id: str
    outcome: Outcome
    """The import's result: content, log, status, and the source's properties."""
    rank: str = ""
    """Of two entries with one id and ranks, the higher is the newer copy. Without, they clash."""
    partial: bool = False
    """This entry reports that its unit could not be read to the end, so others may be missing."""
