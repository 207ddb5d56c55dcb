"""The `[import]` settings."""

from typing import ClassVar

from corpusmill.settings import Section


class ImportSettings(Section, frozen=True, kw_only=True):
    section: ClassVar[str] = "import"

    max_unpacked: str | int = "500MB"
    """What one archive may unpack to, beyond `max_ratio` times its own size."""
    max_ratio: int = 50
    max_members: int = 100_000
    max_nesting: int = 3
    """How many archives may lie inside one another."""
    arxiv_metadata: str = ""
    """Where arXiv's metadata snapshot is, unless it lies in the source."""
