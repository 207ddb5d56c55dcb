import contextlib
import io
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmill import Content, Document
from corpusmill.document import Surroundings
from corpusmill.errors import DocumentError, Skip
from corpusmill.providers.base import Terms
from corpusmill.providers.cortex import Label, Wire, pack
from support.outside import service


def wire(entries="simple", memory=10**6, **fields):
    terms = Terms(identifiers={"wordcount": "wordcount_v0_1"}, memory=memory)
    return Wire(service({"type": "http"}, **fields), terms, entries)


def read(reply, **fields):
    doc = Document("a/paper", Content(b"x", "text/x-tex", "paper.tex"))
    data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
    return wire(**fields).output(doc, data), doc.status, [message[:3] for message in doc.log.messages]


@pytest.fixture
def with_prerequisite():
    return Document(
        "a/paper",
        Content("Größe".encode("cp1252"), "text/x-tex", "paper.tex"),
        properties={"title": "T"},
        prerequisites={"wordcount": Content(b"<> <p> 1 .", "text/turtle")},
        surroundings=Surroundings({"depth": 2}),
    )


def test_a_job_has_every_field_that_a_worker_may_read(with_prerequisite):
    assert json.loads(wire(requires=["wordcount"], properties=["title"]).job(with_prerequisite)) == {
        "document": "Größe",
        "workload": "Größe",
        "entry": "a/paper",
        "media_type": "text/x-tex",
        "wordcount_v0_1": "<> <p> 1 .",
        "parameters": {"depth": 2},
        "properties": {"title": "T"},
    }


def test_a_zip_has_prerequisites_where_cortex_keeps_them(with_prerequisite):
    job = zipfile.ZipFile(io.BytesIO(wire("complex", requires=["wordcount"]).job(with_prerequisite)))
    assert job.namelist() == ["paper.tex", "_cortex_wordcount_v0_1/paper.ttl"]


def test_a_photo_is_not_sent_as_text():
    with pytest.raises(Skip, match="complex"):
        wire().job(Document("a", Content(b"\xff\xd8", "image/jpeg")))


@pytest.mark.parametrize(
    ("reply", "status", "messages"),
    [
        ({"status": "-1", "log": None}, "ok", []),
        ({"status": -1, "log": "Fatal:Gearman:worker [host\n] Processing failed silently"}, "ok", []),
        ({"status": -2.0}, "warning", [("warning", "service", "unexplained")]),
        ({"status": "Error", "log": ["Error:a:b c"]}, "error", [("error", "a", "b")]),
        ({"status": -4, "log": "Fatal:Gearman:worker x"}, "fatal", [("fatal", "Gearman", "worker")]),
        ({"status": -5, "log": "Invalid:a:b"}, "fatal", [("fatal", "a", "b")]),
    ],
)
def test_statuses(reply, status, messages):
    assert read(reply | {"document": "out"}) == ("out", status, messages)


@pytest.mark.parametrize(
    "reply",
    [
        b"",
        b"[1]",
        b'{"status": -1, "document": "\xff"}',
        b"PK\3\4 cut off",
        {"document": "no status"},
        {"status": 200, "document": "x"},
        {"status": -1},
        {"status": -1, "document": 7},
        pack({"a.txt": b"no status"}, Label()),
        pack({"_cortex_status.txt": b"-1", "../a.txt": b""}, Label()),
        pack({"_cortex_status.txt": b"-1", "a.txt": bytes(10**6)}, Label()),
    ],
    ids=lambda reply: str(reply)[:30],
)
def test_malformed_replies(reply):
    with pytest.raises(DocumentError, match="malformed_reply"):
        read(reply)


def test_the_main_file_of_a_reply_is_named_like_the_source():
    files = {"app.html": b"", "paper.html": b"main", "x/paper.html": b""}
    reply = pack(files | {"cortex.log": b"Error:a:b\nStatus:conversion:2\n"}, Label())
    content, status, messages = read(reply, output="text/html")
    assert (content.name, content.data, len(content.files)) == ("paper.html", b"main", 2)
    assert (status, messages) == ("error", [("error", "a", "b")])


def test_each_kind_has_its_field():
    assert read({"status": -1, "annotations": "rdf"}, kind="analyzer")[0] == "rdf"
    assert read({"status": -1, "counts": {"a": 1}}, kind="aggregator")[0] == {"a": 1}
    assert read({"status": -1, "labels": []}, kind="enricher")[0] == {"labels": []}
    with pytest.raises(DocumentError, match="no `findings`"):
        read({"status": -1, "error": "throttled"}, kind="enricher")


VALUES = st.recursive(st.none() | st.integers(-6, 1) | st.text(max_size=20), st.lists, max_leaves=4)


@given(st.dictionaries(st.sampled_from(["status", "log", "document", "properties"]), VALUES))
def test_any_reply_is_an_output_or_that_documents_error(reply):
    with contextlib.suppress(DocumentError):
        output, status, _ = read(reply)
        assert isinstance(output, str) or status in ("error", "fatal")
