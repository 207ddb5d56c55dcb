"""Amazon's AI services through boto3. `enrichers.aws` has a function for each task."""

import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

import msgspec

from corpusmill.document import Document
from corpusmill.enrichers.aws.account import Reply
from corpusmill.enrichers.cache import content_key
from corpusmill.enrichers.findings import min_confidence
from corpusmill.errors import CorpusmillError, DocumentError, UnavailableError, UsageError
from corpusmill.providers.base import Terms
from corpusmill.providers.calling import CONNECT_TIMEOUT, Pacer, Retry, Unanswered, timed_out
from corpusmill.providers.remote import AccountEnricher, AccountSettings, unexpected
from corpusmill.service import Service

Result = TypeVar("Result")

_MODULES = ("rekognition", "language", "textract", "transcribe")
_BUSY = frozenset(
    f"{name}Exception"
    for name in ("Throttling", "ProvisionedThroughputExceeded", "TooManyRequests", "LimitExceeded")
)
_DOCUMENT_FAULTS = frozenset(
    f"{name}Exception"
    for name in (
        *("InvalidImageFormat", "ImageTooLarge", "VideoTooLarge", "InvalidParameter", "InvalidRequest"),
        *("BadDocument", "DocumentTooLarge", "UnsupportedDocument", "TextSizeLimitExceeded"),
        *("DetectedLanguageLowConfidence", "BadRequest", "Conflict"),
    )
)
"""Any other refusal, such as of the credentials or the bucket, would meet every document."""


class AwsSettings(AccountSettings, frozen=True):
    section: ClassVar[str] = "aws"

    region: str = ""
    profile: str = ""
    endpoint_url: str = ""
    instance_role: bool = False
    """Ask the cloud's metadata address for credentials."""
    bucket: str = ""
    prefix: str = "corpusmill/"
    poll_seconds: Annotated[float, msgspec.Meta(gt=0)] = 5
    job_seconds: Annotated[float, msgspec.Meta(gt=0)] = 7200


def _task(service: Service) -> Callable[..., Any]:
    module, _, name = str(service.provider.get("task")).partition(".")
    if module in _MODULES and (
        found := getattr(import_module(f"corpusmill.enrichers.aws.{module}"), name, None)
    ):
        task: Callable[..., Any] = found
        return task
    raise UsageError(f'task of {service.name} must be that of a built-in service, like "language.translate".')


class AwsProvider(AccountEnricher[AwsSettings]):
    settings_class = AwsSettings

    def __init__(self, service: Service, terms: Terms) -> None:
        super().__init__(service, terms)
        self._task = _task(service)
        self._unbilled = Pacer(self.settings.limits, terms, lambda: self.heartbeat())
        self._clients: dict[str, Any] = {}
        self._lock, self._writing = threading.Lock(), threading.Lock()
        self.bucket = self.settings.bucket

    @classmethod
    def check(cls, service: Service) -> None:
        _task(service)

    @classmethod
    def identity(cls, service: Service) -> object:
        return service.provider["task"]

    def call(self, doc: Document) -> Any:
        return self._task(self, doc)

    def close(self) -> None:
        for client in self._clients.values():
            client.close()

    def min_confidence(self, doc: Document) -> float:
        return round(100 * min_confidence(self.service, doc), 4)

    def ask(self, doc: Document, operation: str, expected: str, **request: Any) -> Reply:
        def fetch() -> Reply:
            return self.request(doc, operation, expected, billed=True, **request)

        address = self._client(operation.partition(".")[0]).meta.endpoint_url
        return self.cached(doc, (address, operation, request), fetch)

    def request(self, doc: Document, operation: str, expected: str, *, billed: bool, **request: Any) -> Reply:
        api, _, name = operation.partition(".")
        method = getattr(self._client(api), name)
        pacer = self.pacer if billed else self._unbilled
        reply: Reply = pacer.call(lambda: self._attempt_call(operation, lambda: method(**request)), doc) or {}
        reply.pop("ResponseMetadata", None)
        # boto3 takes any page that comes with status 200, such as a proxy's, for an empty reply.
        if expected and expected not in reply:
            raise unexpected(f"of {operation} has no {expected}", reply)
        return reply

    def job(self, doc: Document, request: Mapping[str, Any], run: Callable[[str], Result]) -> Result:
        job = (self._client("s3").meta.endpoint_url, self.service.name, content_key(doc.content), request)
        return self.cached(doc, job, lambda: run(self.key((job, self.bucket, self.settings.prefix))))

    @contextmanager
    def staged(self, doc: Document, name: str, write: Callable[[bytes, Path], None]) -> Iterator[str]:
        if not self.bucket:
            raise UnavailableError(f"{self.service.name} reads its input from S3: set bucket under [aws].")
        self.pacer.check()
        key = self.settings.prefix + name
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            with self._writing:  # A recording is in memory while it is copied.
                write(doc.data, path)
            upload = {"Filename": str(path), "Bucket": self.bucket, "Key": key}
            self.request(
                doc, "s3.upload_file", "", billed=False, Callback=lambda _: self.heartbeat(), **upload
            )
        try:
            yield key
        except DocumentError:
            self._delete(doc, key)
            raise
        # After any other failure the job may still be reading it. The run that joins the job deletes it.
        self._delete(doc, key)

    def poll(self, look: Callable[[], Result | None]) -> Result:
        deadline = time.monotonic() + self.settings.job_seconds
        while (result := look()) is None:
            if time.monotonic() > deadline:
                raise timed_out(self.settings.job_seconds)
            self.heartbeat()
            time.sleep(self.settings.poll_seconds)
        return result

    def collect(self, doc: Document, key: str) -> Reply:
        body = self.request(doc, "s3.get_object", "Body", billed=False, Bucket=self.bucket, Key=key)["Body"]
        reply: Reply = self.parsed(body.read())
        self._delete(doc, key)
        return reply

    def _delete(self, doc: Document, key: str) -> None:
        try:
            self.request(doc, "s3.delete_object", "", billed=False, Bucket=self.bucket, Key=key)
        except CorpusmillError as error:
            doc.warning("aws", "copy_left", f"s3://{self.bucket}/{key} could not be deleted: {error}")

    def _client(self, api: str) -> Any:
        with self._lock:
            if api not in self._clients:
                self._clients[api] = self._attempt_call(api, lambda: self._connect(api))
            return self._clients[api]

    def _connect(self, api: str) -> Any:
        import boto3
        import botocore.config
        import botocore.session

        core = botocore.session.Session(profile=self.settings.profile or None)
        if not self.settings.instance_role:
            core.get_component("credential_provider").remove("iam-role")
        config = botocore.config.Config(
            retries={"total_max_attempts": 1},
            connect_timeout=CONNECT_TIMEOUT,
            read_timeout=self.terms.timeout,
            max_pool_connections=max(10, self.concurrency),
            defaults_mode="standard",
        )
        region = self.settings.region or os.environ.get("AWS_REGION")
        session = boto3.Session(botocore_session=core, region_name=region)
        return session.client(api, endpoint_url=self.settings.endpoint_url or None, config=config)

    def _attempt_call(self, operation: str, call: Callable[[], Result]) -> Result:
        """Raises what `Pacer` expects in place of boto3's errors."""
        from boto3.exceptions import S3UploadFailedError
        from botocore import exceptions

        try:
            return call()
        except exceptions.ClientError as error:
            raise _refusal(error) from error
        except S3UploadFailedError as error:
            raise _refusal(error.__context__) from error
        except exceptions.ReadTimeoutError as error:
            raise timed_out(self.terms.timeout) from error
        except exceptions.HTTPClientError as error:
            raise Retry(Unanswered(f"{operation} got no reply: {error}")) from error
        except exceptions.ConnectionError as error:
            raise Retry(UnavailableError(f"{operation} failed: {error}")) from error
        except exceptions.BotoCoreError as error:
            raise UnavailableError(
                f"{operation} cannot be called: {str(error).rstrip('.')}. {_HINT}"
            ) from error


_HINT = "Check the AWS credentials, and the settings under [aws]."


def _refusal(error: Any) -> Exception:
    code = error.response.get("Error", {}).get("Code", "")
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    if code in _BUSY or status in (429, 503):
        return Retry(UnavailableError(f"AWS keeps throttling: {error}. Lower rate under [aws]."))
    if status >= 500:
        return Retry(DocumentError("http", str(status), str(error)))
    if code in _DOCUMENT_FAULTS:
        return DocumentError("aws", code, str(error))
    return UnavailableError(f"{str(error).rstrip('.')}. {_HINT}")


PROVIDER = AwsProvider
