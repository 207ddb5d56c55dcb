import json

import msgspec
import numpy as np
import pytest

from corpusmill import Document, DocumentError, Suggestion
from corpusmill.document import Surroundings
from corpusmill.enrichers.findings import Box, Findings, Label, Tag, as_findings, decode, encode
from corpusmill.service import Service

SERVICE = Service(name="topic", version="0.1", kind="enricher", provider={}, label_kind="/classification/t")
ITEMS = [
    Label("cat", 0.9),
    Tag("face", 0.8, box=Box(0.1, 0.2, 0.3, 0.4), features=(Label("smile", 0.7),)),
    Suggestion(property="dc:subject", label="algebra", confidence=0.6),
]
EXPECTED = Findings(
    model="topic", kind="/classification/t", labels=ITEMS[:1], tags=ITEMS[1:2], suggestions=ITEMS[2:]
)


def stored(value, service=SERVICE, **options):
    return decode(encode(service, Document("a", "", surroundings=Surroundings(options)), value).data)


@pytest.mark.parametrize(
    "value",
    [
        ITEMS,
        iter(ITEMS),
        EXPECTED,
        msgspec.to_builtins(ITEMS),
        msgspec.json.encode(ITEMS),
        json.dumps(msgspec.to_builtins(EXPECTED)),
    ],
)
def test_every_way_of_returning_findings_is_stored_alike(value):
    assert stored(value) == EXPECTED


def test_shorthands():
    assert stored(None) == stored([]) == Findings(model="topic", kind="/classification/t")
    assert stored(["cat", 1984]).labels == [Label("cat", 1.0), Label("1984", 1.0)]
    assert stored(Tag("colour", 1.0)).tags == [Tag("colour", 1.0)]
    assert stored([Label(np.str_("cat"), np.float32(1.00001))]).labels == [Label("cat", 1.0)]


def test_the_minimum_confidence_drops_findings_and_keeps_the_raw_reply():
    strict = msgspec.structs.replace(SERVICE, min_confidence=0.8)
    found = stored(msgspec.structs.replace(EXPECTED, raw={"all": [1, 2]}), strict)
    assert (found.labels, found.tags, found.suggestions) == (ITEMS[:1], ITEMS[1:2], [])
    assert found.raw == {"all": [1, 2]}
    assert stored(ITEMS, strict, min_confidence=0.85).tags == []
    assert stored(ITEMS, min_confidence=85) == stored(ITEMS, min_confidence=0.85)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ([Label("cat", 90)], "confidence 90"),
        ([Label("cat", float("nan"))], "confidence nan"),
        ([Suggestion(" ", "cat", 0.5)], "names no property"),
        ([{"label": "cat"}], "confidence"),
        ({"error": "throttled"}, "unknown field `error`"),
        (b"", "truncated"),
        ([object()], "not a JSON value"),
    ],
)
def test_anything_else_fails_the_document(value, cause):
    with pytest.raises(DocumentError, match=cause):
        stored(value)


def test_a_narrow_float_keeps_the_value_that_it_shows():
    assert as_findings([Suggestion("topic", "a", np.float32(0.8))]).suggestions[0].confidence == 0.8
