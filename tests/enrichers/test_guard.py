"""The budget, the cache and the circuit breaker."""

import io
import os
import subprocess
import sys
import time
import zipfile

import msgspec
import pytest

from corpusmill import DocumentError, UnavailableError, UsageError, enricher
from corpusmill.enrichers import budget, cache
from corpusmill.enrichers.budget import Budget, allowance_for, forecast
from corpusmill.enrichers.findings import Findings
from corpusmill.service import Service
from support.enriching import PLACE, configure, documents, enrich, located_photo, run, total, video

calls = []


@enricher(paid=True, cache=True, concurrency=4)
def own(doc):
    calls.append(doc.text)
    if doc.text == "odd":
        doc.warning("content", "odd")
    return [doc.text]


OWN = own.__corpusmill__.service


def paid(endpoint, type="rest", **settings):
    provider = {"type": type, "url": endpoint.url, "backoff": 0, "retries": 1, **settings}
    return Service(name="api.tagger", version="0.1", kind="enricher", provider=provider, paid=True)


def texts(service, count):
    return documents(service, [f"text {number}" for number in range(count)])


def kinds(values):
    return {kind: [type(value) for value in values].count(kind) for kind in {type(value) for value in values}}


def spent(service):
    return Budget(service.name, allowance_for(service)).spent()


def test_a_paid_service_has_a_finite_budget_by_default(endpoint):
    assert "250 calls" in forecast(paid(endpoint), 250)
    assert "1,000 of its 1,000" in forecast(paid(endpoint), 250)
    assert "stay queued" in forecast(paid(endpoint), 2500)
    assert forecast(msgspec.structs.replace(paid(endpoint), paid=False), 250) == ""


def test_the_whole_budget_is_used_and_the_rest_waits(endpoint):
    service = paid(endpoint)
    configure("[calls.budgets]\napi.tagger = 10")
    docs = texts(service, 40)
    assert kinds(run(service, docs)) == {Findings: 10, UnavailableError: 30}
    assert (len(endpoint.requests), spent(service)) == (10, 10)

    configure('[calls.budgets]\n"api.tagger" = 40')
    assert kinds(run(service, texts(service, 40))) == {Findings: 40}
    assert len(endpoint.requests) == 40


def test_a_new_month_has_a_new_budget(endpoint, monkeypatch):
    service = paid(endpoint)
    configure("[calls]\nmonthly_budget = 1")
    enrich(service, "one")
    with pytest.raises(UnavailableError, match="spent its budget of 1 calls"):
        enrich(service, "two")
    monkeypatch.setattr(budget, "this_month", lambda: "2999-01")
    enrich(service, "two")


def test_refused_calls_cost_nothing_and_each_chunk_costs_one(endpoint):
    service, healthy = paid(endpoint, max_bytes=4), endpoint.respond
    endpoint.respond = lambda request: (429, {})
    run(service, texts(service, 5))
    assert spent(service) == 0
    endpoint.respond = healthy
    enrich(service, "one two six")
    assert spent(service) == 3


def test_a_users_paid_function_is_held_to_the_budget():
    calls.clear()
    configure("[calls]\nmonthly_budget = 6")
    assert kinds(run(OWN, texts(OWN, 20))) == {Findings: 6, UnavailableError: 14}
    assert len(calls) == 6


SPENDER = """
import os, sys, msgspec
from corpusmill.enrichers.budget import Allowance, Budget
budget = Budget("own", msgspec.json.decode(sys.argv[1], type=Allowance))
budget.spent()
print(flush=True)
sys.stdin.read()
for _ in range(int(sys.argv[2])):
    budget.take()
    os.write(1, b".")
os.kill(os.getpid(), 9)
"""


def test_racing_and_killed_processes_spend_exactly_the_budget():
    configure("[calls]\nmonthly_budget = 600")
    command = [sys.executable, "-c", SPENDER, msgspec.json.encode(allowance_for(OWN)).decode()]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    spenders = [subprocess.Popen([*command, str(count)], **pipes) for count in (50, 1000, 1000, 1000)]
    for spender in spenders:
        spender.stdout.readline()
    for spender in spenders:
        spender.stdin.close()
    made = 0
    for spender in spenders:
        with spender:
            made += len(spender.stdout.read())
    assert made == spent(OWN) == 600


def test_a_worker_that_sees_another_folder_spends_nothing(tmp_path):
    elsewhere = msgspec.structs.replace(allowance_for(OWN), folder=str(tmp_path / "other"))
    with pytest.raises(UnavailableError, match="does not see the same folder"):
        Budget("own", elsewhere).take()


@pytest.mark.parametrize("text", ['[calls.budgets]\nown = "lots"', '[calls]\nfolder = "memory://a"'])
def test_wrong_settings(text):
    configure(text)
    with pytest.raises(UsageError, match="calls"):
        allowance_for(OWN)


def test_equal_content_is_sent_once_even_at_the_same_time(endpoint):
    service = paid(endpoint)
    docs = documents(service, ["same"] * 30)
    assert kinds(run(service, docs)) == {Findings: 30}
    enrich(service, "same")
    assert (len(endpoint.requests), total(docs, "cacheHit"), total(docs, "success")) == (1, 29, 30)
    enrich(paid(endpoint, json={"text": "{{text}}"}), "same")
    enrich(msgspec.structs.replace(service, version="0.2"), "same")
    assert len(endpoint.requests) == 3


def test_cached_replies_expire_and_can_be_cleared(endpoint, monkeypatch, home):
    service = paid(endpoint)
    enrich(service, "text")
    assert cache.clear(expired_only=True) == 0
    assert cache.clear(service.name) == 1
    enrich(service, "text")
    [entry] = (path for path in (home / "enrichment/cache").rglob("*") if path.is_file())
    os.truncate(entry, 12)
    enrich(service, "text")
    later = time.time() + 91 * cache.DAY
    monkeypatch.setattr(time, "time", lambda: later)
    enrich(service, "text")
    assert len(endpoint.requests) == 4


def test_a_function_that_opts_in_is_cached_unless_it_logged():
    calls.clear()
    contents = ["a", "b", "a", "odd", "odd"]
    for _ in range(2):
        docs = documents(OWN, contents)
        assert [found.labels[0].label for found in run(OWN, docs)] == contents
        assert [bool(doc.log.messages) for doc in docs] == [False, False, False, True, True]
    assert sorted(calls) == ["a", "b", "odd", "odd", "odd", "odd"]


@pytest.mark.parametrize("type", ["rest", "http"])
def test_in_an_outage_the_breaker_opens_and_every_document_waits(endpoint, type):
    endpoint.respond = lambda request: (500, {})
    service = paid(endpoint, type, concurrency=2)
    docs = texts(service, 200)
    values = run(service, docs)
    assert kinds(values) == {UnavailableError: 200}
    assert "circuit breaker" in str(values[0])
    assert docs[0].counts["circuitbreaker"] == 1
    assert len(endpoint.requests) < 200


def test_scattered_bad_documents_do_not_open_the_breaker(endpoint):
    endpoint.respond = lambda request: (500, {}) if request.body.endswith((b"0", b"5")) else {"labels": []}
    service = paid(endpoint, concurrency=64, backoff=0.1)
    assert kinds(run(service, texts(service, 60))) == {Findings: 48, DocumentError: 12}


@pytest.mark.parametrize("type", ["rest", "http"])
@pytest.mark.parametrize("working", [0, 2])
def test_an_outage_too_short_for_the_breaker_leaves_its_documents_waiting(endpoint, type, working):
    reply = {"status": -1, "labels": []}
    endpoint.respond = lambda request: reply if len(endpoint.requests) <= working else (500, {})
    service = paid(endpoint, type, concurrency=1)
    values = run(service, texts(service, 5))
    assert [isinstance(value, UnavailableError) for value in values] == [False] * working + [True] * (
        5 - working
    )
    assert "answered 500" in str(values[-1])


@pytest.mark.parametrize("content", ["text", (located_photo(), "image/jpeg")], ids=["text", "photo"])
def test_a_lone_document_that_a_working_service_fails_on_is_fatal(endpoint, content):
    endpoint.respond = lambda request: (
        (500, {}) if request.body == endpoint.requests[0].body else {"labels": []}
    )
    with pytest.raises(DocumentError, match="http:500"):
        enrich(paid(endpoint), content)


def test_the_breaker_can_be_switched_off(endpoint):
    endpoint.respond = lambda request: (500, {})
    configure("[calls]\nbreaker_failures = 0")
    assert kinds(run(paid(endpoint), texts(paid(endpoint), 12))) == {DocumentError: 12}


def test_refused_credentials_stop_the_calls(endpoint):
    endpoint.respond = lambda request: (403, {})
    docs = texts(paid(endpoint), 200)
    assert kinds(run(paid(endpoint, concurrency=1), docs)) == {UnavailableError: 200}
    assert (len(endpoint.requests), docs[0].counts["fatal"]) == (1, 1)


def test_an_enricher_behind_any_remote_provider_gets_no_position(endpoint):
    endpoint.respond = lambda request: {"status": -1, "labels": ["ok"]}
    enrich(paid(endpoint, "http", entries="complex"), (located_photo(), "image/jpeg"))
    [request] = endpoint.requests
    archive = zipfile.ZipFile(io.BytesIO(request.body))
    [photo] = (archive.read(name) for name in archive.namelist() if name.endswith(".jpg"))
    assert PLACE.encode() not in photo


@pytest.mark.parametrize(("type", "settings"), [("rest", {}), ("http", {"entries": "complex"})])
def test_nor_does_it_get_a_videos_position(endpoint, type, settings):
    endpoint.respond = lambda request: {"status": -1, "labels": ["ok"]}
    enrich(paid(endpoint, type, **settings), (video(), "video/mp4"))
    sent = endpoint.requests[0].body
    if type == "http":
        archive = zipfile.ZipFile(io.BytesIO(sent))
        [sent] = map(archive.read, archive.namelist())
    assert b"ftyp" in sent
    assert PLACE.encode() not in sent
