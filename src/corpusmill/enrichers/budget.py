"""The monthly budget of calls to a paid service.

Every call first claims a numbered ticket, by creating a file that must not exist yet, in a folder
that all workers share. So no number of workers, runs or kills can spend more than the budget, and
nothing is set aside that a kill could strand.
"""

import posixpath
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from secrets import token_hex
from typing import Annotated, Any
from urllib.parse import quote

import msgspec

from corpusmill.errors import UnavailableError, UsageError
from corpusmill.service import Service
from corpusmill.settings import Section, private_folder

_PROTOCOLS = ("file", "s3")
"""The file systems on which creating a file is known to be exclusive."""


class CallSettings(Section, frozen=True):
    section = "calls"

    folder: str = ""
    """Where tickets and cached replies are kept: a path or an `s3://` address that all workers reach."""
    monthly_budget: Annotated[int, msgspec.Meta(ge=0)] = 1000
    """Calls in a calendar month (UTC), for each paid service."""
    budgets: Mapping[str, Any] = {}
    """Monthly budgets of single services, paid or not, by name."""
    cache_days: Annotated[float, msgspec.Meta(ge=0)] = 90
    breaker_failures: Annotated[int, msgspec.Meta(ge=0)] = 8

    @property
    def location(self) -> str:
        return self.folder or str(private_folder("enrichment"))

    def budget_of(self, service: Service) -> int | None:
        # Names from the environment arrive in lower case.
        budgets = {name.lower(): calls for name, calls in _flattened(self.budgets)}
        return budgets.get(service.name.lower(), self.monthly_budget if service.paid else None)


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, int]]:
    """TOML reads the unquoted name `aws.imageLabels` as a table in a table."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        elif str(value).isdecimal():
            yield prefix + key, int(value)
        else:
            raise UsageError(f"{prefix}{key} in [calls.budgets] must be a number of calls, not {value!r}.")


class Allowance(msgspec.Struct, frozen=True, kw_only=True):
    """What the flow tells a service's processes about its budget, cache and circuit breaker."""

    folder: str
    folder_id: str = ""
    """Tells the flow's folder from one with the same path on another machine."""
    monthly_calls: int | None = None
    fingerprint: int | None = None
    """Of the service's version, options and code. Without it, whole outputs are not cached."""
    cache_days: float
    breaker_failures: int


def allowance_for(service: Service, fingerprint: int | None = None) -> Allowance:
    settings = CallSettings.load()
    monthly_calls = settings.budget_of(service)
    return Allowance(
        folder=settings.location,
        folder_id="" if monthly_calls is None else _identify(settings.location),
        monthly_calls=monthly_calls,
        fingerprint=fingerprint,
        cache_days=settings.cache_days,
        breaker_failures=settings.breaker_failures,
    )


def forecast(service: Service, documents: int) -> str:
    """What a service with a budget is about to spend, in a sentence. Empty for any other service."""
    if not documents or CallSettings.load().budget_of(service) is None:
        return ""
    budget = Budget(service.name, allowance_for(service))
    left = max(0, budget.limit - budget.spent())
    return (
        f"{service.name} is about to make {documents:,} calls: one for each document, more for long ones, "
        f"none for cached or skipped ones. {left:,} of its {budget.limit:,} for {this_month()} are left."
        + (" The documents beyond that stay queued." if documents > left else "")
    )


def this_month() -> str:
    return time.strftime("%Y-%m", time.gmtime())


def open_folder(url: str) -> tuple[Any, str]:
    """The file system of the shared folder, and the folder's path on it."""
    import fsspec

    protocol = fsspec.utils.get_protocol(url)
    if protocol not in _PROTOCOLS:
        raise UsageError(f"folder in [calls] must be a path or an s3:// address, not {protocol}://.")
    options = {"auto_mkdir": True} if protocol == "file" else {"use_listings_cache": False}
    files, path = fsspec.url_to_fs(url, **options)
    return files, path.rstrip("/")


def folder_name(service: str) -> str:
    return quote(service, safe="")


@contextmanager
def _reaching(folder: str) -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except Exception as error:  # S3's client raises more than OSError
        raise UnavailableError(f"The budget in {folder} cannot be reached: {error}") from error


def _identify(folder: str) -> str:
    with _reaching(folder):
        files, path = open_folder(folder)
        known = files.glob(f"{path}/budget/*.id")
        if known:
            return str(posixpath.basename(known[0]))
        name = f"{token_hex(8)}.id"
        files.pipe_file(f"{path}/budget/{name}", b"")
        return name


class _Count:
    """A number that only grows: the files 1 to n of a folder."""

    def __init__(self, files: Any, path: str) -> None:
        self._files, self._path = files, path
        self.seen = 0

    def read(self) -> int:
        step = 1
        while True:
            if self._files.isfile(f"{self._path}/{self.seen + step}"):
                self.seen, step = self.seen + step, step * 2
            elif step == 1:
                return self.seen
            else:
                step //= 2

    def advance(self, limit: float = float("inf")) -> bool:
        while self.seen < limit:
            wanted = self.seen + 1
            try:
                # s3fs would write an empty file without the condition that it is new.
                with self._files.open(f"{self._path}/{wanted}", "xb") as file:
                    file.write(b"\n")
            except OSError:
                # File systems differ in how they say that someone else was first.
                if self.read() < wanted:
                    raise
            else:
                self.seen = wanted
                return True
        return False


class Budget:
    """One process's view of a service's budget, for any number of threads."""

    def __init__(self, service: str, allowance: Allowance) -> None:
        self.limit = allowance.monthly_calls or 0
        self._service, self._allowance = service, allowance
        self._months: dict[str, tuple[_Count, _Count]] = {}
        self._lock = threading.Lock()

    def take(self) -> str:
        """Pay for one call, or raise `UnavailableError`. Returns the month that it is booked to."""
        month = this_month()
        with self._counts(month) as (taken, refunded):
            if taken.advance(self.limit + refunded.seen) or taken.advance(self.limit + refunded.read()):
                return month
        raise self._exhausted(month)

    def check(self) -> None:
        if self.spent() >= self.limit:
            raise self._exhausted(this_month())

    def _exhausted(self, month: str) -> UnavailableError:
        return UnavailableError(
            f"{self._service} has spent its budget of {self.limit:,} calls for {month}. The other documents "
            f'wait. To go on, add "{self._service}" = {max(1000, self.limit * 10)} under [calls.budgets].'
        )

    def refund(self, month: str) -> None:
        """Give back the ticket of a call that the service refused, or that never reached it."""
        with self._counts(month) as (_, refunded):
            refunded.advance()

    def spent(self) -> int:
        with self._counts(this_month()) as (taken, refunded):
            refunds = refunded.read()
            return taken.read() - refunds

    @contextmanager
    def _counts(self, month: str) -> Iterator[tuple[_Count, _Count]]:
        with self._lock, _reaching(self._allowance.folder):
            if month not in self._months:
                files, root = open_folder(self._allowance.folder)
                if not files.isfile(f"{root}/budget/{self._allowance.folder_id}"):
                    raise FileNotFoundError(
                        "this worker does not see the same folder as the flow. Set folder in [calls] to a "
                        "place that all workers share."
                    )
                path = f"{root}/budget/{folder_name(self._service)}/{month}"
                self._months[month] = _Count(files, f"{path}/taken"), _Count(files, f"{path}/refunded")
            yield self._months[month]
