"""The `[cluster]` settings, which can be read without importing Dask."""

from typing import Annotated, Any, ClassVar

from msgspec import Meta

from corpusmill.settings import Section
from corpusmill.tasks.crews import LEASE_SECONDS


class ClusterSettings(Section, frozen=True):
    section: ClassVar[str] = "cluster"
    scheduler: str = ""
    kind: str = ""
    """A cluster class, such as `dask_jobqueue.SLURMCluster`, which is called with `options`."""
    options: dict[str, Any] = {}  # noqa: RUF012 - msgspec copies it
    minimum_workers: Annotated[int, Meta(ge=1)] = 1
    maximum_workers: Annotated[int, Meta(ge=0)] = 0
    """With it, the cluster scales between the two as the work demands."""
    tls_ca_file: str = ""
    tls_cert: str = ""
    tls_key: str = ""
    patience: Annotated[float, Meta(gt=0)] = 600.0
    """Seconds to wait while there is no worker."""
    lease: Annotated[float, Meta(ge=1)] = LEASE_SECONDS
    """Seconds after which a worker that hears nothing from the flow stops the run's tasks."""

    def __post_init__(self) -> None:
        if 0 < self.maximum_workers < self.minimum_workers:
            raise ValueError("minimum_workers is above maximum_workers")
