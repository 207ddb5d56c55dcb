"""S3 and MinIO, through s3fs."""

import os
from typing import Any

import aiobotocore.session
import s3fs

from corpusmill.store.credentials import Storage


class S3Store(s3fs.S3FileSystem):  # type: ignore[misc]
    def __init__(
        self, *, instance_role: bool, profile: str | None, environment: int, **options: object
    ) -> None:
        """`environment` only makes fsspec's cache of instances tell changed variables apart."""
        session = aiobotocore.session.AioSession(profile=profile)
        if not instance_role:
            # Else botocore asks the cloud's metadata address whenever it finds no credentials.
            session.get_component("credential_provider").remove("iam-role")
        super().__init__(session=session, **options)

    async def _cat_file(self, path: str, *arguments: Any, **options: Any) -> Any:
        """One request. s3fs would first ask for the size, to see whether to read in parallel."""
        return await super()._cat_file(path, *arguments, **{"max_concurrency": 1, **options})


def open_s3(storage: Storage) -> S3Store:
    options = {
        "key": storage.key or None,
        "secret": storage.secret or None,
        "token": storage.token or None,
        "endpoint_url": storage.endpoint or None,
        "client_kwargs": {"region_name": storage.region} if storage.region else {},
        "anon": storage.anonymous,
        "requester_pays": storage.requester_pays,
        # Other processes write to the same bucket.
        "use_listings_cache": False,
        **storage.options,
    }
    environment = hash(tuple(item for item in os.environ.items() if item[0].startswith("AWS_")))
    return S3Store(
        instance_role=storage.instance_role,
        profile=storage.profile or None,
        environment=environment,
        **options,
    )
