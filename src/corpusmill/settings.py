"""Settings: `corpusmill.toml` in the home folder, and `CORPUSMILL_SECTION__KEY` in the environment.

Each part of the program declares its section as a subclass of `Section` and reads it with `load`.
"""

import os
import re
import tempfile
import tomllib
from pathlib import Path
from typing import Any, ClassVar, Self

import msgspec

from corpusmill.errors import UsageError
from corpusmill.text import decode

FILE_NAME = "corpusmill.toml"
SECTIONS = (
    "aws",
    "calls",
    "cluster",
    "containers",
    "enrichment",
    "export",
    "gearman",
    "import",
    "ledger",
    "options",
    "prefect",
    "run",
    "schedules",
    "search",
    "sentry",
    "serve",
    "sightengine",
    "sparql",
    "storage",
    "store",
    "streams",
)
_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*([kmgt]?)(i?)b?", re.IGNORECASE)


def home() -> Path:
    """The folder that holds all state."""
    return Path(os.environ.get("CORPUSMILL_HOME") or "~/.corpusmill").expanduser().absolute()


def private_folder(*parts: str) -> Path:
    """A folder in the home folder, made if need be. Only its owner can enter the home folder."""
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = home().joinpath(*parts)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(decode(path.read_bytes()))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from error


def _read_sections() -> dict[str, dict[str, Any]]:
    path = home() / FILE_NAME
    sections = read_toml(path) if path.is_file() else {}
    for name, values in sections.items():
        if name not in SECTIONS or not isinstance(values, dict):
            raise UsageError(
                f"{name!r} in {path} is no section. Settings stand under one of these, in lower case and "
                f"square brackets: {', '.join(SECTIONS)}."
            )
    return sections


def read_section(name: str) -> dict[str, Any]:
    """One table of the settings file, under the environment's values for it."""
    values = _read_sections().get(name, {})
    prefix = f"CORPUSMILL_{name.upper()}__"
    for variable, text in os.environ.items():
        if variable.startswith(prefix):
            *tables, key = variable.removeprefix(prefix).lower().split("__")
            target = values
            for table in tables:
                target = target.setdefault(table, {})
            try:
                target[key] = msgspec.json.decode(text) if text.startswith(("[", "{")) else text
            except msgspec.DecodeError as error:
                raise UsageError(f"{variable} starts like JSON but is not: {error}") from error
    return values


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    section: ClassVar[str]

    @classmethod
    def load(cls) -> Self:
        try:
            return msgspec.convert(read_section(cls.section), cls, strict=False)
        except msgspec.ValidationError as error:
            raise UsageError(
                f"The settings in [{cls.section}] ({home() / FILE_NAME}, or CORPUSMILL_"
                f"{cls.section.upper()}__*) are wrong: {error}. It has: {', '.join(cls.__struct_fields__)}."
            ) from error


def parse_size(size: str | int) -> int:
    """Bytes from `2GB`, `512 MiB` or a plain number."""
    match = _SIZE.fullmatch(str(size).strip())
    if not match:
        raise UsageError(f"{size!r} is not a size. Write it like 500MB or 2GB.")
    number, unit, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** " kmgt".index(unit.lower() or " "))


def write_atomically(path: Path, data: bytes) -> None:
    """Readers see the old file or the new one, never a part. Only the owner can read it."""
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    os.replace(file.name, path)


class RunSettings(Section, frozen=True):
    section: ClassVar[str] = "run"
    services: tuple[str, ...] = ("xhtml", "tei", "wordcount", "ngrams")
    workers: int = 0
    timeout: float = 600.0
    memory: str | int = "2GB"
    resources: dict[str, float] = {}
