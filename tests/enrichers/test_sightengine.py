import pytest

from corpusmill import DocumentError, UnavailableError
from corpusmill.enrichers.findings import Box, Label, Tag
from corpusmill.services.hosted import SERVICES
from support.enriching import PLACE, configure, enrich, form_of, located_photo, pairs

QUALITY, ALL = (service for service in SERVICES if service.provider["type"] == "sightengine")
PHOTO = (located_photo(), "image/jpeg")
CORNERS = {"x1": 0.25, "y1": 0.5, "x2": 0.75, "y2": 1.0}


@pytest.fixture(autouse=True)
def account(endpoint, monkeypatch):
    monkeypatch.setenv("SIGHTENGINE_API_USER", "1234")
    monkeypatch.setenv("SIGHTENGINE_API_SECRET", "secret-of-the-test")
    configure(f'[sightengine]\nurl = "{endpoint.url}/1.0/check.json"\nbackoff = 0')


def test_scores_become_labels_and_boxes_tags(endpoint):
    endpoint.respond = lambda request: {
        "status": "success",
        "sharpness": 0.8,
        "brightness": 0.19,
        "contrast": 0.7,
        "weapon": 0.9,
        "drugs": 0.1,
        "nudity": {"raw": 0.01, "partial": 0.01, "safe": 0.98},
        "colors": {"dominant": {"hex": "#112233"}},
        "offensive": {"prob": 0.8, "boxes": [{**CORNERS, "label": "flag", "prob": 0.8}]},
        "faces": [{**CORNERS, "attributes": {"minor": 0.1}, "celebrity": [{"name": "Ada", "prob": 0.9}]}],
    }
    found, box = enrich(ALL, PHOTO), Box(0.25, 0.5, 0.5, 0.5)
    measured = [("Sharp", 1), ("Very dark", 1), ("High contrast", 1)]
    assert pairs(found.labels) == [*measured, ("weapon", 0.9), ("offensive", 0.8), ("safe", 0.98)]
    assert found.tags == [
        Tag("#112233", 1, "colour"),
        Tag("flag", 0.8, "offensive", box),
        Tag("face", 1, "face", box, features=(Label("minor", 0.1),)),
        Tag("Ada", 0.9, "celebrity", box),
    ]
    form = form_of(endpoint.requests[0])
    assert (form["api_user"], form["api_secret"]) == (b"1234", b"secret-of-the-test")
    assert form["models"].startswith(b"nudity,wad,properties")
    assert form["media"].startswith(b"\xff\xd8")
    assert PLACE.encode() not in form["media"]


@pytest.mark.parametrize(
    ("status", "kind", "error"),
    [
        (400, "media_error", DocumentError),
        (400, "usage_limit", UnavailableError),
        (400, "argument_error", UnavailableError),
        (401, "credentials_error", UnavailableError),
        (200, "unknown_error", DocumentError),
    ],
)
def test_failures(endpoint, status, kind, error):
    failure = {"status": "failure", "error": {"type": kind, "code": 1, "message": "Because."}}
    endpoint.respond = lambda request: (status, failure)
    with pytest.raises(error, match="Because"):
        enrich(QUALITY, PHOTO)


def test_nothing_is_sent_without_credentials(endpoint, monkeypatch):
    monkeypatch.delenv("SIGHTENGINE_API_SECRET")
    with pytest.raises(UnavailableError, match="SIGHTENGINE_API_SECRET"):
        enrich(QUALITY, PHOTO)
    assert not endpoint.requests
