import pytest

from corpusmill import planning
from corpusmill.ledger import corpora, imports, selections, tracks
from corpusmill.ledger.database import open_ledger
from corpusmill.model import Status
from corpusmill.providers.base import Terms
from corpusmill.service import Service
from corpusmill.sources.model import Unit
from corpusmill.work import Assignment, Imported, PackFacts, Record


def waiting_corpus(name, size):
    """Imported documents of 1 kB, none of which the service `next` has seen."""
    ledger = open_ledger()
    with ledger.writing() as connection:
        corpus = corpora.create(connection, name, "")
    with ledger.changing(corpus.id) as change:
        tracks.save(change, "next", version="1", prerequisites=["import"])
        units = imports.begin_units(change, 1, [Unit("all", 0, 0, b"")])
        listing = [
            Imported(0, str(n), "", False, Record(Status.OK, n, 1000, n, None, None, 0, 0))
            for n in range(size)
        ]
        pack = PackFacts(id=corpus.id, documents=size, size=0, worker="", started=0)
        imports.add_entries(change, 1, units, pack, listing)
    return corpus


def steps_for_a_page(corpus):
    steps = []
    with open_ledger().reading() as connection:
        found = tracks.tracks_of(connection, corpus.id)
        connection.connection.driver_connection.set_progress_handler(lambda: steps.append(1), 10)
        assert (
            len(selections.unfinished_imports(connection, found["import"], [found["next"].id], 0, 50)) == 50
        )
        connection.connection.driver_connection.set_progress_handler(None, 0)
    return len(steps)


def test_planning_a_page_takes_the_same_work_at_any_size():
    assert steps_for_a_page(waiting_corpus("large", 5000)) < 1.5 * steps_for_a_page(
        waiting_corpus("small", 100)
    )


@pytest.mark.parametrize(("pace", "largest"), [(None, 64), (1e-9, 250), (0.1 / planning.weight(1000), 200)])
def test_partitions_cover_the_corpus_once_with_at_least_two_for_each_slot(pace, largest):
    corpus = waiting_corpus("corpus", 1000)
    service = Service(name="next", version="1", kind="converter", provider={})
    planner = planning.Planner(open_ledger(), corpus.id, {"next": Assignment(service, Terms(), 0)}, slots=2)
    planner.paces["next"] = pace
    partitions = [[job.entry for job in partition.jobs["next"]] for partition in planner]
    assert [entry for partition in partitions for entry in partition] == [str(n) for n in range(1000)]
    sizes = list(map(len, partitions))
    assert sizes == sorted(sizes, reverse=True)
    assert sizes[0] == pytest.approx(largest, abs=1)
