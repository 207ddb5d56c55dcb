"""Which corpus a request means, and which sources it is to read."""

import re
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from corpusmill.errors import NotFoundError, UsageError
from corpusmill.flows.request import Request
from corpusmill.ledger import corpora
from corpusmill.sources.model import Filters
from corpusmill.store.filesystems import is_local, local_path, normalise

_ENDINGS = re.compile(r"(\.(tar|jsonl|ndjson|json))?(\.(gz|tgz|zst|zstd|bz2|xz|zip))?$", re.IGNORECASE)
_NAME = re.compile(r"[^\x00-\x1f\x7f/\\\ud800-\udfff]{1,200}")


@dataclass(frozen=True)
class Target:
    name: str
    url: str | None
    """The source that the request names, unless it names only the corpus."""


def target_of(connection: Connection, request: Request) -> Target:
    source = request.source
    named = None if request.name or not _NAME.fullmatch(source) else corpora.find(connection, source)
    if not request.read_source:
        return Target(corpora.get(connection, source).name, None)
    if named and not request.add and not (request.overwrite and Path(source).exists()):
        bound = {known.url for known in corpora.sources_of(connection, named.id)}
        return Target(named.name, normalise(source) if normalise(source) in bound else None)
    if _NAME.fullmatch(source) and not Path(source).expanduser().exists():
        names = ", ".join(corpus.name for corpus in corpora.all_corpora(connection))
        hint = f" The corpora are: {names}." if names else ""
        raise NotFoundError(f"{source!r} is no file, folder or corpus.{hint}")
    url = normalise(source)
    name = request.name or _name_for(connection, url, request)
    if is_local(url) and not Path(local_path(url)).exists() and not corpora.find(connection, name):
        raise NotFoundError(f"{local_path(url)} does not exist.")
    if not _NAME.fullmatch(name) or name != name.strip() or name in (".", ".."):
        raise UsageError(f"{name!r} cannot name a corpus. Give another with --name, without slashes.")
    return Target(name, url)


def _name_for(connection: Connection, url: str, request: Request) -> str:
    """The source's last part, unless the source already belongs to one corpus under another name."""
    last = url.rstrip("/").rpartition("/")[2]
    name = last if Path(url).is_dir() else _ENDINGS.sub("", last, count=1) or last
    known = corpora.all_corpora(connection)
    owners = [c.name for c in known if any(s.url == url for s in corpora.sources_of(connection, c.id))]
    if len(owners) == 1 and name not in {corpus.name for corpus in known}:
        return owners[0]
    if request.add and name not in {corpus.name for corpus in known}:
        raise UsageError("Say which corpus to add it to: --add --name CORPUS.")
    return name


def sources_to_read(connection: Connection, target: Target, request: Request) -> dict[str, Filters]:
    """A source that is named is read alone; a corpus that is named has all its sources read."""
    corpus = corpora.find(connection, target.name)
    bound = (
        {source.url: source.filters for source in corpora.sources_of(connection, corpus.id)} if corpus else {}
    )
    if target.url is None:
        return {url: request.filters or filters for url, filters in bound.items()}
    if bound and target.url not in bound and not (request.add or request.overwrite):
        raise UsageError(
            f"The corpus {target.name} comes from {', '.join(bound)}, not from {target.url}. "
            "Use --name for a new corpus, --add to add this source to it, or --overwrite to start it afresh."
        )
    remembered = None if request.overwrite else bound.get(target.url)
    return {target.url: request.filters or remembered or Filters()}
