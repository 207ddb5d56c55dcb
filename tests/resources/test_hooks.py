import json
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill import CorpusmillError, Document
from corpusmill.providers.python import describe_file
from corpusmill.resources import folding, values
from corpusmill.services.analysers import duplicates
from corpusmill.supervision.crew import Crew
from corpusmill.words.marking import tokenize
from support.stored import StoredCorpus

SERVICES = """
import os
from corpusmill import aggregator

def add(a, b):
    return {"sum": a["sum"] + b["sum"], "seen": a["seen"] | b["seen"]}

@aggregator(merge=add, finish=lambda sums, options: {**sums, "unit": options["unit"]}, options={"unit": "m"})
def total(doc): ...

@aggregator(finish=lambda counts: "\\n".join(key for key, count in counts.items() if count > 1))
def repeated(doc): ...

@aggregator(merge=lambda a, b: os.abort())
def crashing(doc): ...
"""


@pytest.fixture
def services(tmp_path):
    file = tmp_path / "hooked.py"
    file.write_text(SERVICES)
    with Crew() as crew:
        found = crew.call(f"{describe_file.__module__}:describe_file", file, timeout=120)
    return {service.name: service for service in found}


def test_own_merge_is_the_same_for_any_partitioning_and_redoes_one_bucket(services, monkeypatch):
    by_entry = {f"d{n}": {"sum": 10.0 ** (n % 20) / 3, "seen": {n % 3}} for n in range(200)}
    whole, pieces = StoredCorpus(services["total"], "whole"), StoredCorpus(services["total"], "pieces")
    whole.put(by_entry)
    resource = whole.merge()
    assert (resource["seen"], resource["unit"]) == ({0, 1, 2}, "m")
    assert resource["sum"] == pytest.approx(sum(part["sum"] for part in by_entry.values()))

    monkeypatch.setattr(folding, "WINDOW_SIZE", 1000)
    entries = random.Random(0).sample(list(by_entry), 200)
    for half in (entries[:100], entries[100:]):
        pieces.put({entry: by_entry[entry] for entry in half})
    pieces.put({"extra": {"sum": 1e30, "seen": {9}}})
    assert json.loads(pieces.merge(3).text)["seen"] == [0, 1, 2, 9]
    before = pieces.manifest.buckets
    pieces.remove("extra")
    assert pieces.merge().text == resource.text
    assert len(before.items() - pieces.manifest.buckets.items()) == 1


def test_finish_alone_gets_the_merged_counts(services):
    corpus = StoredCorpus(services["repeated"])
    corpus.put({"a": {"x": 1, "y": 1}, "b": {"x": 1, "z": 2}})
    assert corpus.merge().text == "x\nz"


def test_a_crash_in_merge_is_reported_and_keeps_the_old_resource(services):
    corpus = StoredCorpus(services["crashing"])
    corpus.put({"a": 1})
    corpus.merge()
    corpus.put({"b": 2})
    with pytest.raises(CorpusmillError, match=r"(?s)crashing.*merge failed.*SIGABRT"):
        corpus.merge()
    assert corpus.resource().value == 1


def test_near_duplicates():
    chance = random.Random(0)
    one, two = ([f"w{chance.randrange(500)}" for _ in range(600)] for _ in range(2))
    texts = {
        "original": one,
        "edited": [*one[:300], "changed", *one[303:]],
        "shouted": [word.upper() for word in one],
        "half": one[:300] + two[:300],
        "other": two,
        "short": ["hello"],
        "short too": ["hello"],
    }
    corpus = StoredCorpus(duplicates.__corpusmill__.service)
    corpus.put(
        {id: duplicates(Document(id, tokenize(f"<p>{' '.join(text)}</p>"))) for id, text in texts.items()}
    )
    first, second = corpus.merge().value
    assert first["entries"] == ["edited", "original", "shouted"] and 0.9 < first["similarity"] < 1
    assert second == {"entries": ["short", "short too"], "similarity": 1}


ATOMS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary()
KEYS = ATOMS | st.just("$type") | st.tuples(ATOMS) | st.frozensets(ATOMS)


@given(
    st.recursive(
        KEYS | st.sets(KEYS) | st.lists(KEYS).map(Counter),
        lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
        max_leaves=8,
    )
)
def test_values_keep_their_types(value):
    loaded = values.load(values.dump(value))
    assert loaded == value and type(loaded) is type(value)
