"""The `[search]` settings."""

from typing import Annotated, ClassVar

import msgspec

from corpusmill.settings import Section


class SearchSettings(Section, frozen=True):
    section: ClassVar[str] = "search"
    url: Annotated[str, msgspec.Meta(pattern=r"^(https?://[^@]+)?$")] = ""
    """Of OpenSearch or Elasticsearch. Without it, the index is in the home folder."""
    authorization: str = ""
    index_prefix: Annotated[str, msgspec.Meta(pattern=r"^[a-z0-9][a-z0-9._-]{0,99}$")] = "corpusmill-"
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 120.0
