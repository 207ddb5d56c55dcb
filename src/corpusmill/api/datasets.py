"""Training sets: exported once, or saved under a name and kept up to date."""

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from typing import Any, get_args

import msgspec
from sqlalchemy import Connection

from corpusmill.api.editing import checked_name
from corpusmill.datasets.definition import CATEGORY, IMAGE, Definition, Field, FormatName
from corpusmill.enrichers.media_types import is_photo
from corpusmill.enrichment.rules import Rules
from corpusmill.errors import UsageError
from corpusmill.exporting.selection import as_tuple, selection_of
from corpusmill.flows import datasets
from corpusmill.flows.export_session import open_export
from corpusmill.flows.session import Watcher
from corpusmill.ledger import corpora, selected, tracks
from corpusmill.ledger import datasets as saved
from corpusmill.ledger.corpora import Corpus
from corpusmill.ledger.database import open_ledger
from corpusmill.registry import Registry
from corpusmill.store.filesystems import normalise

Row = dict[str, Any]

PROPERTY_PREFIX = "property:"


def define(
    corpus: str,
    destination: str | PathLike[str],
    *,
    inputs: Sequence[str],
    labels: Sequence[str] = (),
    multi_labels: Sequence[str] = (),
    text_labels: Sequence[str] = (),
    format: str = "tfrecord",
    split: int = 75,
    test: int = 0,
    strict: bool = True,
    image: Mapping[str, Any] | None = None,
    status: Sequence[str] = (),
    message: str | None = None,
    where: Mapping[str, Any] | None = None,
    search: str | None = None,
    entries: Sequence[str] = (),
    min_docs: int | None = None,
) -> Definition:
    """An input is a service or else a property. `image` has `width`, `height`, `fit` and `quality`."""
    known: Any = format.lower().lstrip(".").removesuffix("s")
    if known not in get_args(FormatName):
        raise UsageError(f"{format!r} is no dataset format. They are: {', '.join(get_args(FormatName))}.")
    selection = selection_of(status, message, where, search, entries)
    with open_ledger().reading() as connection:
        found, rules = corpora.get(connection, corpus), Rules.load(corpus)
        definition = Definition(
            corpus=corpus,
            destination=normalise(fspath(destination)),
            format=known,
            inputs=tuple(_input(connection, found, name, strict, image or {}) for name in as_tuple(inputs)),
            labels=(
                *(Field(name=name, type=CATEGORY, multiple=rules.is_many(name)) for name in as_tuple(labels)),
                *(Field(name=name, type=CATEGORY, multiple=True) for name in as_tuple(multi_labels)),
                *(Field(name=name) for name in as_tuple(text_labels)),
            ),
            selection=selection,
            split=split,
            test=test,
            min_docs=min_docs,
        )
    definition.check()
    return definition


def _input(
    connection: Connection, corpus: Corpus, name: str, strict: bool, image: Mapping[str, Any]
) -> Field:
    track, service = tracks.tracks_of(connection, corpus.id).get(name), Registry().services.get(name)
    if track is None and service is None:
        return Field(name=name.removeprefix(PROPERTY_PREFIX))
    if "aggregator" in (track and track.kind, service and service.kind):
        raise UsageError(f"{name} makes one resource for the whole corpus, so it cannot be an input.")
    if service and service.output:
        made = [service.output]
    else:
        made = selected.sample_media_types(connection, corpus, track) if track else []
    is_image = 2 * sum(map(is_photo, made)) > len(made)
    if strict or not is_image:
        tracks.get(connection, corpus, name)
    if not is_image:
        return Field(name=name, source="service")
    from corpusmill.enrichers.images import Preparation

    try:
        preparation = msgspec.to_builtins(msgspec.convert(image, Preparation))
    except msgspec.ValidationError as error:
        raise UsageError(f"The image's size, fit or quality is wrong: {error}") from None
    return Field(name=name, source="service", type=IMAGE, preparation=preparation, strict=strict)


def export_dataset(
    corpus: str,
    destination: str | PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    watcher: Watcher | None = None,
    **arguments: Any,
) -> Row:
    """Write a whole dataset, in place of the one that is there. It takes the arguments of `define`."""
    definition = define(corpus, destination, **arguments)
    with open_export(corpus, workers=workers, scheduler=scheduler, watcher=watcher) as session:
        return _outcome(definition, datasets.export(session, definition))


def add_dataset(name: str, corpus: str, destination: str | PathLike[str], **arguments: Any) -> Row:
    """Save a definition for continuous export, or replace the one of this name. See `define`."""
    name, definition = checked_name(name, "a dataset"), define(corpus, destination, **arguments)
    with open_ledger().writing() as connection:
        for other, its in saved.all_datasets(connection).items():
            if other != name and its.destination == definition.destination:
                raise UsageError(
                    f"The dataset {other} is written to {its.destination}. Choose another place."
                )
        saved.save(connection, name, corpora.get(connection, corpus).id, definition)
    return _described(name, definition)


def list_datasets() -> list[Row]:
    with open_ledger().reading() as connection:
        return [_described(*pair) for pair in saved.all_datasets(connection).items()]


def remove_dataset(name: str) -> None:
    """Forget the definition. Its files stay."""
    with open_ledger().writing() as connection:
        saved.get(connection, name)
        saved.remove(connection, name)


def update_dataset(
    name: str,
    *,
    now: bool = False,
    afresh: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    watcher: Watcher | None = None,
) -> Row:
    """Take out what is gone, and add what is new or changed once that is `min_docs` documents, or `now`."""
    with open_ledger().reading() as connection:
        definition = saved.get(connection, name)
    exported = datasets.update(
        name, now=now, afresh=afresh, workers=workers, scheduler=scheduler, watcher=watcher
    )
    return {"name": name, **_outcome(definition, exported)}


def _described(name: str, definition: Definition) -> Row:
    return {"name": name, **msgspec.json.decode(msgspec.json.encode(definition))}


def _outcome(definition: Definition, exported: datasets.Exported) -> Row:
    written = exported.manifest
    return {
        "destination": definition.destination,
        "documents": written.count if written else 0,
        "splits": written.documents if written else {},
        "left_out": written.left_out if written else {},
        "added": exported.added,
        "removed": exported.removed,
        "waiting": exported.waiting,
        "run": exported.run,
    }
