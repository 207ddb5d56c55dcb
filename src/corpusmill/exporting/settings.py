"""The `[export]` settings."""

from typing import Annotated, ClassVar

from msgspec import Meta

from corpusmill.settings import Section

Count = Annotated[int, Meta(ge=1)]


class ExportSettings(Section, frozen=True):
    section: ClassVar[str] = "export"
    batch_size: Count = 1000
    """Records in a row group of a dataset's Parquet files."""
    bucket_size: Count = 5000
    """The most documents that a worker reads at a time."""
    shard_size: str | int = "100MB"
    min_docs: Count = 10
    flow_from_documents: int = 200_000
    flow_from_size: str | int = "1GB"
    """A smaller export is done before Prefect and Dask would have started."""
