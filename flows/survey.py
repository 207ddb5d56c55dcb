"""Compare the sources with the ledger: what has to be read, and what has gone."""

from dataclasses import dataclass

from msgspec.structs import replace
from sqlalchemy import Connection

from corpusmill.errors import CorpusmillError
from corpusmill.ledger import corpora, imports
from corpusmill.ledger.corpora import Source
from corpusmill.ledger.database import Change
from corpusmill.settings import home
from corpusmill.sources.model import Filters, Unit
from corpusmill.sources.purging import discreet_key

MOST_NEEDS_AT_LEAST = 5
"""Removing fewer documents than this never needs confirmation."""


class MassRemovalError(CorpusmillError):
    """Most of a corpus has left its source, and nobody has confirmed that."""


@dataclass(frozen=True)
class Survey:
    source: Source
    unread: list[Unit]


def list_source(url: str, filters: Filters, exclude: list[str]) -> list[Unit]:
    from corpusmill.sources.listing import list_units

    units = list(list_units(url, filters, [str(home()), *exclude]))
    if not units:
        cause = "Nothing in it passes the filters." if filters.narrowing else "It is empty."
        raise CorpusmillError(f"There is nothing to import from {url}. {cause} No result was removed.")
    return units


def compare(change: Change, listings: dict[Source, list[Unit]]) -> list[Survey]:
    """Retire the units that changed or, by a complete listing, are gone."""
    if purged := imports.purged_ids(change.connection, change.corpus_id):
        listings = {
            source: [replace(unit, key=discreet_key(unit.key, purged)) for unit in listed]
            for source, listed in listings.items()
        }
    retiring = []
    for source, listed in listings.items():
        stamps = {unit.key: unit.stamp for unit in listed}
        for key, (stamp, id) in imports.current_units(change.connection, change.corpus_id, source.id).items():
            if stamps.get(key, stamp if source.filters.narrowing else None) != stamp:
                retiring.append(id)
    imports.retire(change, retiring, [source.id for source in listings])
    surveys = []
    for source, listed in listings.items():
        current = imports.current_units(change.connection, change.corpus_id, source.id)
        surveys.append(Survey(source, [unit for unit in listed if unit.key not in current]))
    return surveys


def needs_ending(connection: Connection, corpus_id: int) -> bool:
    return imports.has_retired(connection, corpus_id) or not corpora.by_id(connection, corpus_id).documents


def remove_gone(change: Change, run_id: int, surveys: list[Survey], *, before: int, confirmed: bool) -> int:
    """Once every unit has been read. `before` is how many documents there were. Returns how many went."""
    complete = [survey.source.id for survey in surveys if not survey.source.filters.narrowing]
    corpus = corpora.by_id(change.connection, change.corpus_id)
    gone = imports.count_gone(change.connection, corpus.id, complete)
    places = ", ".join(survey.source.url for survey in surveys)
    if gone == corpus.documents:
        raise CorpusmillError(f"There are no documents in {places}. No result was removed.")
    if gone >= MOST_NEEDS_AT_LEAST and gone > before / 2 and not confirmed:
        raise MassRemovalError(
            f"{gone:,} of the {before:,} documents of {corpus.name} are no longer in {places}. "
            "Nothing was removed. If they are meant to go, run the command again with --yes."
        )
    imports.remove_gone(change, run_id, complete)
    imports.forget_retired(change)
    return gone
