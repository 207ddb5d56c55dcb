"""Fill the ledger in CORPUSMILL_HOME with a made-up corpus of any size, through the code that runs use."""

import random
from collections import Counter

import msgspec

from corpusmill.ledger import commits, corpora, imports, runs, tracks
from corpusmill.ledger.database import open_ledger
from corpusmill.model import Content, Status
from corpusmill.sources.model import Filters, Unit
from corpusmill.store.packs import PackWriter
from corpusmill.store.places import pack_folder
from corpusmill.work import Imported, PackFacts, Record, Summary

SERVICE = "convert"
COMMONEST = ("warning", "category0", "what0")
"""The report's path to the message that most documents have."""

_PARTITION = 20_000
_CONTENT = Content(b"A made-up document.", "text/plain")


def fill(name: str, documents: int, messages_each: int = 10) -> None:
    """Entries are `doc0`, `doc1`, ... Messages have a long tail, as undefined macros do."""
    ledger, generator = open_ledger(), random.Random(0)
    with ledger.writing() as connection:
        corpus = corpora.create(connection, name, "")
        run_id = runs.start(connection, corpus.id, "run")
    with ledger.changing(corpus.id) as change:
        source = corpora.bind_source(change, f"/made-up/{name}", Filters())
        tracks.save(change, SERVICE, version="0.1", prerequisites=["import"])
        [unit] = imports.begin_units(change, source.id, [Unit("all", 0, 0, b"")])
        imports.finish_units(change, [unit])
    folder = pack_folder(corpus.store, corpus.uid)
    for first in range(0, documents, _PARTITION):
        entries = [f"doc{number}" for number in range(first, min(documents, first + _PARTITION))]
        listing = [
            Imported(0, entry, "", False, made_up_record(place, [])) for place, entry in enumerate(entries)
        ]
        with ledger.changing(corpus.id) as change:
            imports.add_entries(change, run_id, [unit], _pack(folder, entries), listing)
            last = corpora.id_range(corpus.id)[0] + corpora.by_id(change.connection, corpus.id).last_serial
            fresh = [
                (id, 0, made_up_record(place, made_up_messages(generator, messages_each)))
                for place, id in enumerate(range(last - len(entries) + 1, last + 1))
            ]
            summary = Summary(SERVICE, _pack(folder, entries), fresh)
            commits.commit(change, run_id, summary, code=0, as_of=change.number)
    with ledger.writing() as connection:
        runs.save(connection, run_id, state=runs.COMPLETED)


def made_up_messages(generator: random.Random, count: int) -> list[tuple[str, str, str]]:
    def rank() -> int:
        return int(generator.paretovariate(0.7)) - 1

    worst = "error" if generator.random() < 0.1 else "warning"
    return [("warning" if n else worst, f"category{min(19, rank())}", f"what{rank()}") for n in range(count)]


def made_up_record(place: int, messages: list[tuple[str, str, str]]) -> Record:
    counted = [(*kind, count) for kind, count in Counter(messages).items()]
    status = Status(messages[0][0]) if messages else Status.OK
    logged = msgspec.json.encode(counted).decode() if counted else None
    return Record(status, _CONTENT.digest, _CONTENT.size, place, logged, None, 0.001 * (1 + place % 97), 0)


def _pack(folder: str, entries: list[str]) -> PackFacts:
    with PackWriter(folder) as writer:
        for entry in entries:
            writer.add(entry, _CONTENT, "")
        return PackFacts(id=writer.id, documents=len(entries), size=writer.finish(), worker="none", started=0)
